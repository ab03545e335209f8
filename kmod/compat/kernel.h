/* SPDX-License-Identifier: GPL-2.0-or-later */
/* PTR_IF(), for kernels without it. */
#ifndef KF_COMPAT_KERNEL_H
#define KF_COMPAT_KERNEL_H

#include <linux/kernel.h>

#ifndef PTR_IF /* 5.13 */
#define PTR_IF(condition, pointer) ((condition) ? (pointer) : NULL)
#endif

#endif
