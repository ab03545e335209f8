/* SPDX-License-Identifier: GPL-2.0-or-later */
/* IRQ_WORK_INIT_HARD(), for kernels without it. */
#ifndef KF_COMPAT_IRQ_WORK_H
#define KF_COMPAT_IRQ_WORK_H

#include <linux/irq_work.h>

#ifndef IRQ_WORK_INIT_HARD /* 5.11 */
#define IRQ_WORK_INIT_HARD(function) \
	((struct irq_work){ .flags = ATOMIC_INIT(IRQ_WORK_HARD_IRQ), .func = (function) })
#endif

#endif
