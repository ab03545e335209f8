/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Samples with a duration. Such a sample covers an interval whose length is its weight. Clipping
 * shortens both, so code that only sums weights needs no special case.
 */
#ifndef PROFILE_INTERVAL_H
#define PROFILE_INTERVAL_H

#include "profile/profile.h"
#include "uapi/kflame.h"

/* From @start up to but not including @end, on the samples' clock. */
struct interval {
	u64 start;
	u64 end;
};

#define ALL_TIMES ((struct interval){ 0, UINT64_MAX })

/* perf gives its off-CPU totals timestamps from this value up, to sort them after real samples. */
#define FIRST_PLACEHOLDER_TIME ((u64)INT64_MAX)

/* Names of the frame appended to a waiting thread's stack, indexed by enum kflame_task_state. */
extern const char *const wait_state_names[KFLAME_NR_TASK_STATES];

static inline u64 interval_get_length(struct interval interval)
{
	return interval.end - interval.start;
}

/* Returns the part of @interval in @range, or an empty interval at the nearest end of @range. */
static inline struct interval interval_clip(struct interval interval, struct interval range)
{
	u64 start = MIN(MAX(interval.start, range.start), range.end);

	return (struct interval){ start, MAX(MIN(interval.end, range.end), start) };
}

/* Returns the range that the samples of @profile were clipped to. */
static inline struct interval profile_get_range(const struct profile *profile)
{
	return profile->has_range ? (struct interval){ profile->start_time, profile->end_time } :
				    ALL_TIMES;
}

static inline bool sample_is_interval(const struct sample *sample)
{
	return sample->timing >= TIMING_START;
}

/* Returns whether any event of @profile has samples with a duration. */
bool profile_has_intervals(const struct profile *profile);

/* Sets each sample's @timing from the name of its event. No input format stores it. */
void profile_classify_samples(struct profile *profile);

/* Widens a window that was derived from sample timestamps to include the samples' intervals. */
void profile_widen_window(struct profile *profile);

/* Returns the interval that @sample covers. For a point sample it is empty, at the timestamp. */
struct interval sample_get_interval(const struct profile *profile, const struct sample *sample);

/* Returns the wait in a run queue or block queue that preceded @sample. It is never clipped. */
struct interval sample_get_queue_wait(const struct profile *profile, const struct sample *sample);

/* Returns @sample with its time and weight as recorded, before any clipping. */
struct sample sample_get_unclipped(const struct profile *profile, const struct sample *sample);

/*
 * Clips @sample to @range, and returns false if they do not overlap. A sample with only its queue
 * wait in @range is kept with weight 0. A TIMING_UNKNOWN sample is kept unchanged.
 */
bool sample_clip(struct profile *profile, struct sample *sample, struct interval range);

/* Returns whether clipping kept only the queue wait of @sample. */
static inline bool sample_is_only_queued(const struct sample *sample)
{
	return sample->clip && !sample->weight;
}

/* Clips all samples of @profile to @range, and drops those outside. The window is unchanged. */
void profile_clip_samples(struct profile *profile, struct interval range);

#endif
