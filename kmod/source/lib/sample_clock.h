/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The sampling clock of one event on one CPU. Time is divided into sampling intervals of one
 * period, and each interval has one tick at a random offset, independent of scheduling. So every
 * instant is equally likely to be sampled, even in a program that is synchronized with the period.
 * The weight of a tick is the length of its interval. All times are in nanoseconds.
 */
#ifndef KF_SOURCE_LIB_SAMPLE_CLOCK_H
#define KF_SOURCE_LIB_SAMPLE_CLOCK_H

#include "compat/hrtimer.h"
#include "source/source.h"

struct kf_sample_clock {
	struct hrtimer hrtimer;
	struct kf_event *event;
	u64 period; /* length of future intervals; exceeds the event's period while throttled */
	u64 interval_start;
	u64 interval_end;
	u64 tick_time; /* time of the current interval's tick */
	u64 rng_state; /* an odd number, or 0 to put each tick at the start of its interval */
	u64 tick_cost; /* estimated cost of one tick */
};

/* Validate the period of the clock @event. Returns 0, or -ERANGE with a message in @extack. */
int kf_sample_clock_check_period(const struct kf_event *event, struct netlink_ext_ack *extack);

/* The functions below must be called on the CPU that @clock runs on. */

/* Initialize @clock for @event, and start its timer, which calls @on_tick. */
void kf_sample_clock_start(struct kf_sample_clock *clock, struct kf_event *event,
			   enum hrtimer_restart (*on_tick)(struct hrtimer *hrtimer));
void kf_sample_clock_stop(struct kf_sample_clock *clock);
/* Restart the timer of @clock after it was left disarmed. The ticks in between are dropped. */
void kf_sample_clock_resume(struct kf_sample_clock *clock);

/* Advance past the current tick and all others up to @now. Returns their total weight. */
u64 kf_sample_clock_catch_up(struct kf_sample_clock *clock, u64 now);

/* Adjust the period to the budget, given that the last tick cost @cost_ns. */
void kf_sample_clock_adjust_period(struct kf_sample_clock *clock, u64 cost_ns);
/* Lengthen the next interval to compensate for one unusually slow tick that cost @cost_ns. */
void kf_sample_clock_extend_interval(struct kf_sample_clock *clock, u64 cost_ns);

/* Advance @clock to the next sampling interval, and choose the time of its tick. */
static __always_inline void kf_sample_clock_advance(struct kf_sample_clock *clock)
{
	/*
	 * Only the high bits of this linear congruential generator are used; the low ones are weak.
	 */
	clock->rng_state *= 6364136223846793005ULL;
	clock->interval_start = clock->interval_end;
	clock->tick_time =
		clock->interval_start + mul_u64_u64_shr(clock->rng_state, clock->period, 64);
	clock->interval_end += clock->period;
}

/* Return whether the current interval is longer than the event's period. */
static inline bool kf_sample_clock_is_throttled(const struct kf_sample_clock *clock)
{
	return clock->interval_end - clock->interval_start != clock->event->period;
}

#endif
