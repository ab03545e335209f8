// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A driver that uses CPU time in known functions. Writing N to a parameter calls the function of
 * that name: run_traced_steps() emits N trace events, and the others run for N milliseconds.
 */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/timer.h>

#define CREATE_TRACE_POINTS
#include "load_test_trace.h"

#define SLICE_ITERATIONS 300000

static struct timer_list softirq_timer;
static unsigned long softirq_end_jiffies;

static __always_inline void spin_until(u64 end_time)
{
	unsigned int i;

	while (ktime_get_ns() < end_time)
		for (i = 0; i < 2000; i++)
			barrier();
}

static noinline void spin_for_slice(void)
{
	unsigned int i;

	for (i = 0; i < SLICE_ITERATIONS; i++)
		barrier();
}

static noinline void spin_with_irqs_off(void)
{
	local_irq_disable();
	spin_for_slice();
	local_irq_enable();
	barrier();
}

static noinline void spin_with_irqs_on(void)
{
	spin_for_slice();
	barrier();
}

/* Spins for @duration_ms, and executes half of the iterations with interrupts disabled. */
static void toggle_irqs(unsigned int duration_ms)
{
	u64 end_time = ktime_get_ns() + duration_ms * NSEC_PER_MSEC;

	while (ktime_get_ns() < end_time) {
		spin_with_irqs_off();
		spin_with_irqs_on();
		cond_resched();
	}
}

/* Spins for @duration_ms, and enables interrupts only between slices. */
static void disable_irqs(unsigned int duration_ms)
{
	u64 end_time = ktime_get_ns() + duration_ms * NSEC_PER_MSEC;

	while (ktime_get_ns() < end_time) {
		spin_with_irqs_off();
		cond_resched();
	}
}

static noinline void spin_in_softirq(struct timer_list *timer)
{
	spin_until(ktime_get_ns() + jiffies_to_nsecs(1) / 2);
	if (time_before(jiffies, softirq_end_jiffies))
		mod_timer(timer, jiffies + 1);
}

static void run_softirq_timer(unsigned int duration_ms)
{
	softirq_end_jiffies = jiffies + msecs_to_jiffies(duration_ms);
	mod_timer(&softirq_timer, jiffies + 1);
	msleep(duration_ms);
	while (timer_pending(&softirq_timer))
		msleep(20);
	synchronize_rcu();
}

static noinline void spin_in_leaf(void)
{
	unsigned int i;

	for (i = 0; i < 200; i++)
		barrier();
}

static void call_leaf_repeatedly(unsigned int duration_ms)
{
	unsigned long end_time = jiffies + msecs_to_jiffies(duration_ms);
	void (*leaf)(void) = spin_in_leaf;

	OPTIMIZER_HIDE_VAR(leaf);
	while (time_before(jiffies, end_time)) {
		spin_in_leaf();
		leaf();
	}
}

static noinline void emit_step_event(unsigned int step)
{
	trace_load_test_step(step);
	barrier();
}

static void run_traced_steps(unsigned int count)
{
	unsigned int i;

	for (i = 0; i < count; i++)
		emit_step_event(i);
}

static int dispatch_action(const char *text, const struct kernel_param *parameter)
{
	void (*action)(unsigned int argument) = parameter->arg;
	unsigned int argument;
	int err = kstrtouint(text, 10, &argument);

	if (!err)
		action(argument);
	return err;
}

static const struct kernel_param_ops action_ops = { .set = dispatch_action };

module_param_cb(toggle_irqs, &action_ops, toggle_irqs, 0200);
module_param_cb(disable_irqs, &action_ops, disable_irqs, 0200);
module_param_cb(run_softirq_timer, &action_ops, run_softirq_timer, 0200);
module_param_cb(call_leaf_repeatedly, &action_ops, call_leaf_repeatedly, 0200);
module_param_cb(run_traced_steps, &action_ops, run_traced_steps, 0200);

static int __init load_test_init(void)
{
	timer_setup(&softirq_timer, spin_in_softirq, TIMER_PINNED);
	return 0;
}

static void __exit load_test_exit(void)
{
}

module_init(load_test_init);
module_exit(load_test_exit);

MODULE_DESCRIPTION("A CPU load for kflame's tests");
MODULE_LICENSE("GPL");
