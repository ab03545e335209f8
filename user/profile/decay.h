/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Exponential decay of a live profile. Each step drops older samples at random, so expected weights
 * decay, the profile holds only real samples, and memory stays bounded.
 */
#ifndef PROFILE_DECAY_H
#define PROFILE_DECAY_H

#include "profile/filter.h"

/* A zeroed struct is empty. */
struct decay {
	ARRAY(struct sample) new_samples; /* samples received since the last step */
	struct decay_counts {
		u64 last_total; /* the source's running total at the last step */
		double decayed_count;
	} counts[MAX_EVENTS][4]; /* per event: triggered, lost, in the profiler, throttled */
	u64 start_time;
	u64 end_time;
	u64 steps;
	size_t live_row_count; /* stacks, frames and threads after the last garbage collection */
};

void decay_deinit(struct decay *decay);

/* Clears @decay and the samples of @profile. Call it when the source has just started. */
void decay_reset(struct decay *decay, struct profile *profile);

/*
 * Callback for capture_drain(): buffers @samples in @context, a struct decay, until the next step.
 */
void decay_add_samples(void *context, const struct sample *samples, size_t count);

/* Drops about @percent of the samples of @profile, and adds the new samples that pass @filter. */
void decay_step(struct decay *decay, struct profile *profile, const struct filter *filter,
		double percent);

/* Discards the new samples instead of running a step. The samples of @profile are unchanged. */
void decay_discard_new_samples(struct decay *decay, const struct profile *profile);

/* Replaces the source's window and totals in @profile with those of the remaining samples. */
void decay_update_totals(const struct decay *decay, struct profile *profile);

/* Returns whether @profile has grown enough to justify the cost of a garbage collection. */
bool decay_needs_collection(const struct decay *decay, const struct profile *profile);

/* Frees the stacks, frames and threads that no sample references, and renumbers the others. */
void decay_collect_garbage(struct decay *decay, struct profile *profile);

#endif
