/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The window of a workload that the benchmarks measure, which excludes its startup and exit. */
#ifndef WINDOW_H
#define WINDOW_H

#include <time.h>

/* The displacement of a NOP that marks each end of the window for a QEMU plugin. */
#define WINDOW_MARKER 0x776f646e

/* Marks the start or the end of the window. Returns the time in nanoseconds. */
static inline long mark_window(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
#ifdef __x86_64__
	asm volatile("nopl %c0(%%rax)" : : "i"(WINDOW_MARKER));
#endif
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

#endif
