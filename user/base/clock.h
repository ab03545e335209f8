/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading POSIX clocks. */
#ifndef BASE_CLOCK_H
#define BASE_CLOCK_H

#include <time.h>

#include "base/base.h"

/* Returns the current time of @clock in nanoseconds. */
static inline u64 clock_get_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

#endif
