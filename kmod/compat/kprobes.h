/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Registration of kprobes, and accessors for kretprobe handlers. */
#ifndef KF_COMPAT_KPROBES_H
#define KF_COMPAT_KPROBES_H

#include <linux/kprobes.h>

#include "compat/have.h"

/* Return the kretprobe of @instance, or NULL once it has been unregistered. */
static inline struct kretprobe *kf_get_kretprobe(struct kretprobe_instance *instance)
{
#if !defined(CONFIG_KRETPROBES)
	return NULL;
#elif defined(HAVE_GET_KRETPROBE) /* 5.11 */
	return get_kretprobe(instance);
#else
	return READ_ONCE(instance->rp);
#endif
}

/*
 * Return the @regs of a return handler, with the real return address as their instruction pointer.
 * Older kernels store their trampoline's address there, and do not read it back.
 */
static inline struct pt_regs *kf_get_return_regs(struct kretprobe_instance *instance,
						 struct pt_regs *regs)
{
#if defined(CONFIG_KRETPROBES) && !defined(HAVE_KRETPROBE_FIND_RET_ADDR) /* 5.16 */
	instruction_pointer_set(regs, (unsigned long)instance->ret_addr);
#endif
	return regs;
}

#ifdef HAVE_KPROBE_FAULT_HANDLER /* until 5.14 */
/*
 * Undo the increment of @probe->nmissed that the kernel has just made for a fault in the handler.
 * Another CPU may have reset the count since. Returns 0, so that the kernel handles the fault.
 */
static inline int kf_discount_handler_fault(struct kprobe *probe, struct pt_regs *regs, int trap)
{
	unsigned long count;

	do {
		count = READ_ONCE(probe->nmissed);
	} while (count && cmpxchg(&probe->nmissed, count, count - 1) != count);
	return 0;
}
#endif

/* Call register_kprobe(), such that a page fault in @probe's handler is not a missed hit. */
static inline int kf_register_kprobe(struct kprobe *probe)
{
#ifdef HAVE_KPROBE_FAULT_HANDLER
	probe->fault_handler = kf_discount_handler_fault;
#endif
	return register_kprobe(probe);
}

#endif
