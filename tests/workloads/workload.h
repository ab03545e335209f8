/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Helpers that the workloads share. A workload runs for a duration instead of an iteration count,
 * so that it suits any machine.
 */
#ifndef WORKLOAD_H
#define WORKLOAD_H

#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>

/* Prevents inlining and cloning, so that tests find the function's name in stacks. */
#define FRAME __attribute__((noipa))

/* Makes the compiler compute @value, and assume that all memory is read and written. */
#define KEEP(value) ({ asm volatile("" : : "g"(value) : "memory"); })

/* Overwrites register @x86 or @arm64, depending on the target architecture. */
#ifdef __aarch64__
#define CLOBBER(x86, arm64) ({ asm volatile("mov " #arm64 ", #-1" : : : #arm64); })
#else
#define CLOBBER(x86, arm64) ({ asm volatile("mov $-1, %%" #x86 : : : #x86); })
#endif

static sig_atomic_t timer_expired;

static inline void on_alarm(int signal)
{
	__atomic_store_n(&timer_expired, 1, __ATOMIC_RELAXED);
}

static inline __attribute__((always_inline)) int is_running(void)
{
	return !__atomic_load_n(&timer_expired, __ATOMIC_RELAXED);
}

static inline long parse_number(const char *text)
{
	return strtol(text, NULL, 10);
}

/* Makes is_running() false after @duration_ms times $KFLAME_TIME_SCALE, or never for 0. */
static inline void start_timer(long duration_ms)
{
	long scaled_ms = duration_ms * parse_number(getenv("KFLAME_TIME_SCALE") ?: "1");
	struct itimerval timer = { .it_value = { scaled_ms / 1000, scaled_ms % 1000 * 1000 } };

	signal(SIGALRM, on_alarm);
	setitimer(ITIMER_REAL, &timer, NULL);
}

static __attribute__((unused)) FRAME void spin(void)
{
	while (is_running())
		;
}

static inline __attribute__((always_inline)) void count_to(long limit)
{
	for (long i = 0; i < limit; i++)
		KEEP(i);
}

#endif
