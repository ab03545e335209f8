/* SPDX-License-Identifier: GPL-2.0-or-later */
/* FUTEX_LOCK_PI2, for kernels without it. */
#ifndef KF_COMPAT_FUTEX_H
#define KF_COMPAT_FUTEX_H

#include <linux/futex.h>

#ifndef FUTEX_LOCK_PI2 /* 5.14 */
#define FUTEX_LOCK_PI2 13
#endif

#endif
