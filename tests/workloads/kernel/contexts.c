// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Writing N to the parameter "run" calls contexts_hit() N times in each of hardirq and softirq
 * context, and from the writing task until those are done, all on one CPU. The parameter "counts"
 * then has the calls in task, softirq and hardirq context, and the interrupts of a task "kflame".
 */
#include <linux/delay.h>
#include <linux/module.h>

#include "timers.h"

#define CREATE_TRACE_POINTS
#include "contexts_trace.h"

#define TASK_CALLS_PER_SLEEP 4

enum count_index {
	TASK_CALLS,
	SOFTIRQ_CALLS,
	HARDIRQ_CALLS,
	RECORDER_INTERRUPTS,
	NR_COUNTS
};

struct ticker {
	struct hrtimer timer;
	enum count_index context;
};

static unsigned int counts[NR_COUNTS];
static unsigned int interrupt_count;
static atomic_t recorder_interrupts;

static unsigned int period_us = 1000;
module_param(period_us, uint, 0644);

static unsigned int init_calls;
module_param(init_calls, uint, 0444);

/* A kprobe on the label is no ftrace site, so it is a breakpoint or an optimized jump. */
static noinline void run_labeled_instruction(void)
{
	asm volatile("nop\n.globl contexts_label\ncontexts_label: nop; nop; nop; nop; nop; nop");
}

static noinline __attribute__((noipa)) void contexts_hit(enum count_index context)
{
	trace_contexts_hit(context);
	run_labeled_instruction();
	WRITE_ONCE(counts[context], counts[context] + 1);
}

static enum hrtimer_restart on_tick(struct hrtimer *timer)
{
	enum count_index context = container_of(timer, struct ticker, timer)->context;

	if (!strcmp(current->comm, "kflame"))
		atomic_inc(&recorder_interrupts);
	contexts_hit(context);
	if (counts[context] >= interrupt_count)
		return HRTIMER_NORESTART;
	hrtimer_set_expires(timer, ktime_add_us(ktime_get(), period_us));
	return HRTIMER_RESTART;
}

static void start_ticker(struct ticker *ticker, enum hrtimer_mode mode)
{
	setup_monotonic_timer(&ticker->timer, on_tick, mode);
	hrtimer_start(&ticker->timer, ns_to_ktime(period_us * NSEC_PER_USEC), mode);
}

static int run_contexts(const char *text, const struct kernel_param *parameter)
{
	static struct ticker soft = { .context = SOFTIRQ_CALLS },
			     hard = { .context = HARDIRQ_CALLS };
	unsigned int i;

	if (kstrtouint(text, 10, &interrupt_count) || !interrupt_count)
		return -EINVAL;
	memset(counts, 0, sizeof(counts));
	atomic_set(&recorder_interrupts, 0);
	start_ticker(&soft, HRTIMER_MODE_REL_PINNED_SOFT);
	start_ticker(&hard, HRTIMER_MODE_REL_PINNED_HARD);
	while (READ_ONCE(counts[SOFTIRQ_CALLS]) < interrupt_count ||
	       READ_ONCE(counts[HARDIRQ_CALLS]) < interrupt_count) {
		for (i = 0; i < TASK_CALLS_PER_SLEEP; i++)
			contexts_hit(TASK_CALLS);
		usleep_range(period_us / 2, period_us);
	}
	hrtimer_cancel(&soft.timer);
	hrtimer_cancel(&hard.timer);
	counts[RECORDER_INTERRUPTS] = atomic_read(&recorder_interrupts);
	return 0;
}

module_param_call(run, run_contexts, NULL, NULL, 0200);
module_param_array(counts, uint, NULL, 0444);

static int __init contexts_init(void)
{
	while (counts[TASK_CALLS] < init_calls)
		contexts_hit(TASK_CALLS);
	return 0;
}

static void __exit contexts_exit(void)
{
}

module_init(contexts_init);
module_exit(contexts_exit);

MODULE_DESCRIPTION("Events with known counts in every context, for kflame's tests");
MODULE_LICENSE("GPL");
