// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The hrtimer clock source. Unless the session samples all tasks, a CPU's timer is disarmed while
 * no target runs there.
 */
#include <linux/mm.h>
#include <trace/events/sched.h>
#include <asm/irq_regs.h>

#include "compat/sched.h"
#include "sample.h"
#include "source/lib/sample_clock.h"
#include "tracepoint.h"

#define TICKS_PER_MEASUREMENT 16 /* ticks from one cost measurement to the next */
#define STACK_COPY_COST_NS (240 * NSEC_PER_USEC) /* permits about the default sampling rate */
#define MAX_STACK_COPY_COST_NS (250 * NSEC_PER_MSEC) /* permits one sample per second */
#define TYPICAL_STACK_COPY_SIZE 2048 /* in bytes */

struct timer_source_cpu {
	struct kf_sample_clock clock;
	unsigned int nr_untimed_ticks; /* ticks until the next cost measurement */
	bool is_backlogged; /* the reader has not caught up since the last stack copy */
	bool enabled;
	bool disarmed; /* enabled, but not armed until a target runs */
};

static struct timer_source_cpu *get_local_timer(const struct kf_event *event)
{
	return this_cpu_ptr((struct timer_source_cpu __percpu *)event->percpu);
}

/* Return the cost in nanoseconds of a stack copy of @size bytes. It rises as @ring fills. */
static u64 get_stack_copy_cost(struct kf_ring *ring, unsigned long size)
{
	unsigned int backoff = kf_ring_get_backoff(ring);

	if (!backoff)
		return STACK_COPY_COST_NS;
	return min_t(u64,
		     (STACK_COPY_COST_NS << backoff) * max(size / TYPICAL_STACK_COPY_SIZE, 1UL),
		     MAX_STACK_COPY_COST_NS);
}

/*
 * Handle a tick, measure its cost and adjust the clock to it. Overdue ticks are merged into its
 * weight. Most ticks bypass this function, and do not read the time.
 */
static noinline void handle_timed_tick(struct timer_source_cpu *timer, struct pt_regs *regs)
{
	struct kf_sample_clock *clock = &timer->clock;
	struct kf_ring *ring = &this_cpu_ptr(clock->event->session->cpus)->ring;
	unsigned long head = local_read(&ring->head);
	bool throttled = kf_sample_clock_is_throttled(clock);
	enum kf_sample_cost cost = KF_COST_FAST;
	u64 tick_time = clock->tick_time, start = ktime_get_ns(), end;
	u64 weight = kf_sample_clock_catch_up(clock, start);

	if (regs && !kf_event_excludes_mode(clock->event, regs)) {
		if (throttled)
			kf_ring_inc_counter(&kf_event_get_stats(clock->event)->nr_throttled);
		cost = kf_record_timed_sample(clock->event, regs, tick_time, weight);
	}
	end = ktime_get_ns();
	/*
	 * Keep throttling while there is a backlog, or other samples would fill the ring while the
	 * reader waits for a CPU.
	 */
	timer->is_backlogged =
		cost == KF_COST_STACK_COPY || (timer->is_backlogged && kf_ring_get_backoff(ring));
	if (timer->is_backlogged)
		kf_sample_clock_extend_interval(
			clock, max(end - start,
				   get_stack_copy_cost(ring, local_read(&ring->head) - head)));
	else if (cost)
		kf_sample_clock_extend_interval(clock, end - start);
	else /* An idle CPU's timer latency is wakeup time, which is not overhead. */
		kf_sample_clock_adjust_period(clock,
					      end - (is_idle_task(current) ? start : tick_time));
	if (!cost && !kf_sample_clock_is_throttled(clock) &&
	    clock->period == clock->event->period &&
	    !(clock->event->session->flags & KFLAME_TIME_STAGES))
		timer->nr_untimed_ticks = TICKS_PER_MEASUREMENT - 1;
}

static enum hrtimer_restart on_timer_tick(struct hrtimer *hrtimer)
{
	struct timer_source_cpu *timer =
		container_of(hrtimer, struct timer_source_cpu, clock.hrtimer);
	struct kf_event *event = timer->clock.event;
	struct pt_regs *regs = get_irq_regs();

	if (!kf_tracker_is_target(&event->session->tracker, current)) {
		timer->disarmed = timer->enabled;
		return HRTIMER_NORESTART;
	}
	if (unlikely(!timer->nr_untimed_ticks)) {
		handle_timed_tick(timer, regs);
	} else {
		timer->nr_untimed_ticks--;
		if (regs && !kf_event_excludes_mode(event, regs) &&
		    kf_record_sample(event, regs, timer->clock.tick_time, event->period))
			timer->nr_untimed_ticks = 0;
		kf_sample_clock_advance(&timer->clock);
	}
	hrtimer_set_expires(hrtimer, timer->clock.tick_time);
	return HRTIMER_RESTART;
}

static void timer_handle_switch(void *data, bool preempt, struct task_struct *prev,
				struct task_struct *next, unsigned int prev_state)
{
	struct kf_event *event = data;
	struct timer_source_cpu *timer = get_local_timer(event);

	if (!timer->disarmed || !kf_tracker_is_target(&event->session->tracker, next))
		return;
	timer->disarmed = false;
	kf_sample_clock_resume(&timer->clock);
}

KF_DEFINE_SWITCH_PROBE(timer_on_switch, timer_handle_switch)

static int timer_create(struct kf_event *event, const struct kf_request *request)
{
	int err = kf_sample_clock_check_period(event, request->extack);

	if (err)
		return err;
	event->percpu = alloc_percpu(struct timer_source_cpu);
	return event->percpu ? 0 : -ENOMEM;
}

static void timer_destroy(struct kf_event *event)
{
	free_percpu(event->percpu);
}

static int timer_attach(struct kf_event *event)
{
	if (event->session->flags & KFLAME_ALL_TASKS)
		return 0;
	return kf_tracepoint_attach(sched_switch, timer_on_switch, event);
}

static void timer_detach(struct kf_event *event)
{
	if (!(event->session->flags & KFLAME_ALL_TASKS))
		kf_tracepoint_detach(sched_switch, timer_on_switch, event);
}

static void timer_set_enabled_on_cpu(struct kf_event *event, unsigned int cpu, bool enable)
{
	struct timer_source_cpu *timer = get_local_timer(event);

	if (!cpumask_test_cpu(cpu, event->session->cpumask))
		return;
	/* Ticks and context switches run on this CPU, so neither restarts a disabled timer. */
	timer->enabled = enable;
	timer->disarmed = false;
	if (enable)
		kf_sample_clock_start(&timer->clock, event, on_timer_tick);
	else
		kf_sample_clock_stop(&timer->clock);
}

const struct kf_source kf_timer_source = {
	.create = timer_create,
	.attach = timer_attach,
	.set_enabled_on_cpu = timer_set_enabled_on_cpu,
	.detach = timer_detach,
	.destroy = timer_destroy,
};
