/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A self-contained profile merged from consecutive batches. */
#ifndef DAEMON_PROFILE_SEGMENT_H
#define DAEMON_PROFILE_SEGMENT_H

#include "daemon/sampler.h"
#include "profile/merger.h"

/* A zeroed struct is empty. It must not be moved, because @merger points to @profile. */
struct profile_segment {
	/* Generation of the last batch, or NULL if the segment is empty. */
	struct generation *source;
	struct profile profile;
	struct merger merger;
};

/* Copies the samples and event totals of @batch to @segment, and extends its window. */
void profile_segment_add_batch(struct profile_segment *segment, const struct batch *batch);
/* Frees the contents of @segment, and makes it empty. */
void profile_segment_clear(struct profile_segment *segment);

/* Moves the start of @segment to @time, and subtracts @totals, its event's totals at that time. */
void profile_segment_move_start(struct profile_segment *segment, u64 time,
				const struct event *totals);

/* Returns whether CLOCK_REALTIME was stepped between the start of @segment and @batch. */
bool profile_segment_has_clock_step(const struct profile_segment *segment,
				    const struct batch *batch);

#endif
