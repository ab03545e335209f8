/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The flight recorder: keeps the most recent samples in memory, and writes them on request. */
#ifndef DAEMON_FLIGHT_RECORDER_H
#define DAEMON_FLIGHT_RECORDER_H

#include "daemon/sampler.h"
#include "daemon/store.h"

/* Initialize by zeroing and setting @store. */
struct flight_recorder {
	struct store *store;
	ARRAY(struct batch) batches; /* oldest first */

	/* CPU load measurement for --flight-cpu. Times are in nanoseconds. */
	u64 load_window_start;
	u64 busy_time; /* weight of the non-idle samples since @load_window_start */
	u64 total_time; /* weight of all samples since @load_window_start */
	bool was_busy; /* the previous window reached the threshold */
	u64 write_time; /* time at which to write a load-triggered recording, or 0 */
	u64 cooldown_end; /* windows that start before this time do not trigger */
};

void flight_recorder_deinit(struct flight_recorder *recorder);

/*
 * Takes ownership of @batch. Returns true if the CPU threshold requires a call to
 * flight_recorder_write() now.
 */
bool flight_recorder_add_batch(struct flight_recorder *recorder, const struct batch *batch);

/*
 * Writes the buffered samples to a new recording, with @trigger in its metadata. Returns its
 * allocated path, or NULL with an error.
 */
char *flight_recorder_write(struct flight_recorder *recorder, const char *trigger);

#endif
