/* SPDX-License-Identifier: GPL-2.0-or-later */
/* hrtimer_setup(), for kernels without it. */
#ifndef KF_COMPAT_HRTIMER_H
#define KF_COMPAT_HRTIMER_H

#include <linux/hrtimer.h>

#include "compat/have.h"

#ifndef HAVE_HRTIMER_SETUP /* 6.13 */
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

#endif
