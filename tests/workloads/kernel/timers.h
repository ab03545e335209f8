/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef TIMERS_H
#define TIMERS_H

#include <linux/hrtimer.h>

/* Initializes @timer to call @function. Kbuild detects hrtimer_setup(), which Linux 6.13 added. */
static inline void setup_monotonic_timer(struct hrtimer *timer,
					 enum hrtimer_restart (*function)(struct hrtimer *),
					 enum hrtimer_mode mode)
{
#ifdef HAVE_HRTIMER_SETUP
	hrtimer_setup(timer, function, CLOCK_MONOTONIC, mode);
#else
	hrtimer_init(timer, CLOCK_MONOTONIC, mode);
	timer->function = function;
#endif
}

#endif
