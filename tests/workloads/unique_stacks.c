// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * unique_stacks: never repeats a stack, and runs until it is killed. On each of two threads, the
 * frames encode an increasing number as eight octal digits, followed by a check digit.
 */
#include <pthread.h>

#include "workload.h"

#define DIGITS 8

typedef void digit_fn(unsigned long digits, int remaining);
static digit_fn *const functions[8];

static FRAME void spin_briefly(void)
{
	count_to(1500);
}

#define DIGIT(n)                                                          \
	static FRAME void d##n(unsigned long digits, int remaining)       \
	{                                                                 \
		if (remaining)                                            \
			functions[digits % 8](digits / 8, remaining - 1); \
		else                                                      \
			spin_briefly();                                   \
	}

DIGIT(0)
DIGIT(1)
DIGIT(2)
DIGIT(3)
DIGIT(4)
DIGIT(5)
DIGIT(6)
DIGIT(7)

static digit_fn *const functions[8] = { d0, d1, d2, d3, d4, d5, d6, d7 };

static FRAME void *enumerate_stacks(void *is_odd)
{
	for (unsigned long n = !!is_odd; is_running(); n = (n + 2) % (1UL << 3 * DIGITS)) {
		/* The check digit makes the number, and so its digit sum, a multiple of 7. */
		unsigned long digits = n | (7 - n % 7) << 3 * DIGITS;

		functions[digits % 8](digits / 8, DIGITS);
	}
	return NULL;
}

int main(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, enumerate_stacks, "odd");
	enumerate_stacks(NULL);
	return 0;
}
