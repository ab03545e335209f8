/* SPDX-License-Identifier: GPL-2.0-or-later */
/* cpu_dying(), for kernels without it. */
#ifndef KF_COMPAT_CPU_H
#define KF_COMPAT_CPU_H

#include <linux/cpu.h>

#include "compat/have.h"

#ifndef HAVE_CPU_DYING /* 5.13 */
/* This fallback is also true for a CPU that is coming online: see kf_sync_cpu_dying(). */
static inline bool cpu_dying(unsigned int cpu)
{
	return !cpu_active(cpu);
}
#endif

/* Wait until cpu_dying() is false for any CPU whose startup callbacks have begun. May sleep. */
static inline void kf_sync_cpu_dying(void)
{
#ifndef HAVE_CPU_DYING
	cpus_read_lock();
	cpus_read_unlock();
#endif
}

#endif
