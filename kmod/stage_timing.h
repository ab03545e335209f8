/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Timing of the stages of a sample, for sessions with KFLAME_TIME_STAGES. */
#ifndef KF_STAGE_TIMING_H
#define KF_STAGE_TIMING_H

#include <linux/timekeeping.h>

#include "ring.h"
#include "unwind/rule_cache.h"

/*
 * The timing state of one sample, in nanoseconds. The start, stop, begin and end functions compile
 * to nothing for a NULL stopwatch.
 */
struct kf_stopwatch {
	struct kflame_stage_times *stage_times;
	u64 last_time; /* end of the previous lap */
	u64 time_outside_walks; /* total of the laps that were not stack walks */
	u32 nr_cache_misses; /* the walk's count when the current stage began */
};

static inline void kf_add_stage_time(struct kflame_stage_times *stage_times,
				     enum kflame_stage stage, u64 duration_ns)
{
	struct kflame_histogram *histogram = &stage_times->histograms[stage];

	kf_ring_inc_counter(
		&histogram->counts[min(fls64(duration_ns), KFLAME_HISTOGRAM_BUCKETS - 1)]);
	kf_ring_add_counter(&histogram->total, duration_ns);
}

/* Start a new lap, and return the duration of the previous one in nanoseconds. */
static inline u64 kf_stopwatch_restart(struct kf_stopwatch *stopwatch)
{
	u64 previous_time = stopwatch->last_time;

	stopwatch->last_time = ktime_get_mono_fast_ns();
	return max_t(s64, stopwatch->last_time - previous_time, 0);
}

static __always_inline void kf_stopwatch_start(struct kf_stopwatch *stopwatch, struct kf_ring *ring)
{
	if (stopwatch)
		*stopwatch = (struct kf_stopwatch){ &ring->shared->stage_times,
						    ktime_get_mono_fast_ns() };
}

static __always_inline void kf_stopwatch_begin_walk(struct kf_stopwatch *stopwatch,
						    struct kf_walk *walk)
{
	if (!stopwatch)
		return;
	stopwatch->nr_cache_misses = walk->nr_cache_misses;
	stopwatch->time_outside_walks += kf_stopwatch_restart(stopwatch);
}

/* Account the time and the cache misses of a walk of @nr_frames frames to @stage. */
static __always_inline void kf_stopwatch_end_walk(struct kf_stopwatch *stopwatch,
						  struct kf_walk *walk, enum kflame_stage stage,
						  u32 nr_frames)
{
	if (!stopwatch)
		return;
	kf_add_stage_time(stopwatch->stage_times, stage, kf_stopwatch_restart(stopwatch));
	kf_ring_add_counter(&stopwatch->stage_times->nr_frames[stage], nr_frames);
	/* A walk that restarts with all registers looks some frames up twice. */
	kf_ring_add_counter(&stopwatch->stage_times->nr_cache_misses[stage],
			    min(walk->nr_cache_misses - stopwatch->nr_cache_misses, nr_frames));
	kf_stopwatch_restart(stopwatch);
}

/* Account the sample's time outside stack walks to KFLAME_STAGE_RING. */
static __always_inline void kf_stopwatch_stop(struct kf_stopwatch *stopwatch)
{
	if (stopwatch)
		kf_add_stage_time(stopwatch->stage_times, KFLAME_STAGE_RING,
				  stopwatch->time_outside_walks + kf_stopwatch_restart(stopwatch));
}

#endif
