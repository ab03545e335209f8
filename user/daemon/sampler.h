/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Continuous sampling. Names, stacks and unwind tables only grow during a module session, so the
 * session is replaced periodically to bound memory use.
 */
#ifndef DAEMON_SAMPLER_H
#define DAEMON_SAMPLER_H

#include "capture/capture.h"

/* The reference-counted profile whose tables the samples of one session refer to. */
struct generation {
	struct profile profile;
	unsigned int refcount;
};

/* Increments the reference count, and returns @generation. */
struct generation *generation_get(struct generation *generation);
/* Decrements the reference count, and frees @generation when it reaches 0. Accepts NULL. */
void generation_put(struct generation *generation);

/* The samples of one drain. */
struct batch {
	struct generation *generation;
	ARRAY(struct sample) samples;
	struct event event; /* its totals cover only this batch */
	u64 start_time;
	u64 end_time;
	u64 date_offset; /* CLOCK_REALTIME minus CLOCK_MONOTONIC, in nanoseconds */
};

void batch_deinit(struct batch *batch);

/* For capture_drain(): appends @count @samples to @context, a struct batch. */
void batch_add_samples(void *context, const struct sample *samples, size_t count);

/* Returns whether two date offsets differ enough to indicate a clock step or a suspend. */
bool is_clock_step(u64 date_offset, u64 other_offset);

struct sampler {
	struct capture *capture;
	struct generation *generation;
	u64 last_drain_time; /* end time of the last batch, or 0 */
	struct event totals; /* the event's totals at @last_drain_time */
	size_t max_rows; /* limit on the weighted count of stacks, frames and threads */
};

/*
 * Creates a session, which the caller starts with capture_start(). Borrows @settings. Returns 0, or
 * -1 with an error. Call sampler_deinit() even after a failure.
 */
int sampler_init(struct sampler *sampler, const struct capture_settings *settings);
void sampler_deinit(struct sampler *sampler);

/* Initializes @batch for the next drain of @sampler. The caller deinitializes it. */
void sampler_begin_batch(const struct sampler *sampler, struct batch *batch);
/* Sets the end time and the event totals of @batch after that drain. */
void sampler_end_batch(struct sampler *sampler, struct batch *batch);

/* Drains a stopped @sampler into @batch, which the caller deinitializes, and finalizes names. */
void sampler_drain_last_batch(struct sampler *sampler, struct batch *batch);

/* Returns whether the session has run for @lifetime nanoseconds, or has exceeded @max_rows. */
bool sampler_needs_renewal(const struct sampler *sampler, u64 lifetime);

#endif
