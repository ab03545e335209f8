// SPDX-License-Identifier: GPL-2.0-or-later
/* The sampling clock's timer, and the throttling that keeps its overhead within the budget. */
#include <linux/hash.h>

#include "sample.h"
#include "source/lib/sample_clock.h"
#include "stage_timing.h"

#define TIMER_MODE HRTIMER_MODE_ABS_PINNED_HARD
/*
 * The reader's cost is capped at this multiple of a tick's cost, because part of it is fixed and no
 * lower rate would reduce it.
 */
#define MAX_READER_COST_FACTOR 4

/* The number of running clocks of all sessions, which share the CPU's budget. */
static DEFINE_PER_CPU(unsigned int, nr_clocks);

int kf_sample_clock_check_period(const struct kf_event *event, struct netlink_ext_ack *extack)
{
	if (event->period >= KFLAME_MIN_PERIOD_NS && event->period <= KFLAME_MAX_PERIOD_NS &&
	    !(event->flags & KFLAME_FREQUENCY))
		return 0;
	NL_SET_ERR_MSG(extack, "a clock's PERIOD must be from 10 microseconds to 60 seconds");
	return -ERANGE;
}

static void skip_past_ticks(struct kf_sample_clock *clock, u64 now)
{
	if (now >= clock->interval_end + clock->period)
		clock->interval_end +=
			div64_u64(now - clock->interval_end, clock->period) * clock->period;
	while (clock->tick_time <= now)
		kf_sample_clock_advance(clock);
}

u64 kf_sample_clock_catch_up(struct kf_sample_clock *clock, u64 now)
{
	struct kf_session *session = clock->event->session;
	struct kflame_ring *shared = this_cpu_ptr(session->cpus)->ring.shared;
	u64 first_start = clock->interval_start;

	if (unlikely(session->flags & KFLAME_TIME_STAGES) && shared)
		kf_add_stage_time(&shared->stage_times, KFLAME_STAGE_TIMER_LATENCY,
				  now - min(now, clock->tick_time));
	kf_sample_clock_advance(clock);
	skip_past_ticks(clock, now);
	return clock->interval_start - first_start;
}

void kf_sample_clock_resume(struct kf_sample_clock *clock)
{
	skip_past_ticks(clock, ktime_get_ns());
	hrtimer_start(&clock->hrtimer, clock->tick_time, TIMER_MODE);
}

/* Return the shortest period at which ticks that cost @cost_ns stay within the budget. */
static u64 get_min_period(const struct kf_sample_clock *clock, u64 cost_ns)
{
	const struct kf_session *session = clock->event->session;
	/* The return from the interrupt cannot be timed, and adds about 50%. */
	u64 total_cost_ns = cost_ns + cost_ns / 2 +
			    min(READ_ONCE(session->reader_cost), MAX_READER_COST_FACTOR * cost_ns);

	return max(cost_ns * KF_CPU_SHARE_DIVISOR * __this_cpu_read(nr_clocks),
		   min_t(u64, total_cost_ns * READ_ONCE(session->overhead_divisor),
			 KFLAME_MAX_PERIOD_NS));
}

/*
 * A measured cost includes any delay while interrupts were disabled, so the estimate falls
 * immediately but at most doubles with each measurement.
 */
void kf_sample_clock_adjust_period(struct kf_sample_clock *clock, u64 cost_ns)
{
	clock->tick_cost = min(cost_ns, 2 * clock->tick_cost + 1);
	clock->period = max(get_min_period(clock, clock->tick_cost), clock->event->period);
}

void kf_sample_clock_extend_interval(struct kf_sample_clock *clock, u64 cost_ns)
{
	u64 extra_ns = max(get_min_period(clock, cost_ns), clock->period) - clock->period;

	/* The tick must stay uniformly distributed over its sampling interval. */
	clock->tick_time += mul_u64_u64_shr(clock->rng_state, extra_ns, 64);
	clock->interval_end += extra_ns;
}

void kf_sample_clock_start(struct kf_sample_clock *clock, struct kf_event *event,
			   enum hrtimer_restart (*on_tick)(struct hrtimer *hrtimer))
{
	u64 seed = event->seed + smp_processor_id() * GOLDEN_RATIO_64;

	*clock = (struct kf_sample_clock){
		.event = event,
		.period = event->period,
		.interval_end = ktime_get_ns(),
		.rng_state = event->session->flags & KFLAME_NO_JITTER ? 0 : seed | 1,
		.tick_cost = event->period / KF_CPU_SHARE_DIVISOR / 8,
	};
	hrtimer_setup(&clock->hrtimer, on_tick, CLOCK_MONOTONIC, TIMER_MODE);
	this_cpu_inc(nr_clocks);
	kf_sample_clock_resume(clock);
}

void kf_sample_clock_stop(struct kf_sample_clock *clock)
{
	hrtimer_cancel(&clock->hrtimer);
	this_cpu_dec(nr_clocks);
}
