// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A driver with a fixed call graph, whose time goes to prologues and epilogues of several forms.
 * Writing N to its parameter "iterations" makes N calls of each of run_iterations()'s callees.
 */
#include <linux/module.h>

/* Disables inlining, cloning and register allocation across calls. */
#define __opaque __attribute__((__noipa__))

static __opaque unsigned long increment_value(unsigned long value)
{
	return value + 1;
}

static __opaque unsigned long sum_arguments(long a, long b, long c, long d, long e, long f, long g,
					    long h, long i, long j)
{
	return a + b + c + d + e + f + g + h + i + j;
}

/* Its frame is only the frame record. */
static __opaque unsigned long use_minimal_frame(unsigned long value)
{
	return increment_value(value) * 3;
}

/* Its epilogue also restores a callee-saved register. */
static __opaque unsigned long use_saved_register(unsigned long value)
{
	return increment_value(value) * value + use_minimal_frame(value);
}

/* Its outgoing arguments lie below the frame record. */
static __opaque unsigned long use_stack_arguments(unsigned long value)
{
	return sum_arguments(value, 1, 2, 3, 4, 5, 6, 7, 8, 9) * 5 + 7;
}

/* Its frame is too large for a load with writeback to release. */
static __opaque unsigned long use_large_frame(unsigned long value)
{
	unsigned long slots[80];

	slots[0] = increment_value(value);
	barrier_data(slots);
	return slots[0] * 9;
}

static __opaque void run_iterations(unsigned int count)
{
	unsigned long value = 0;

	while (count--) {
		value = use_minimal_frame(value);
		value = use_saved_register(value);
		value = use_stack_arguments(value);
		value = use_large_frame(value);
	}
}

static int set_iterations(const char *text, const struct kernel_param *parameter)
{
	unsigned int count;
	int err = kstrtouint(text, 10, &count);

	if (!err)
		run_iterations(count);
	return err;
}

static const struct kernel_param_ops iterations_ops = { .set = set_iterations };

module_param_cb(iterations, &iterations_ops, NULL, 0200);

MODULE_DESCRIPTION("A known call graph for kflame's tests");
MODULE_LICENSE("GPL");
