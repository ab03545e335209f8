/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sending an NMI through the x86 local APIC. */
#ifndef KF_COMPAT_APIC_H
#define KF_COMPAT_APIC_H

#include <linux/smp.h>
#include <asm/apic.h>

#include "compat/have.h"

static inline void kf_send_nmi(unsigned int cpu)
{
#ifdef HAVE_APIC_STATIC_CALLS /* 6.6 */
	__apic_send_IPI_mask(cpumask_of(cpu), NMI_VECTOR);
#else
	apic->send_IPI_mask(cpumask_of(cpu), NMI_VECTOR);
#endif
}

#endif
