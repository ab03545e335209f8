/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Recovery of the IP and the return addresses that any tracer's uprobes have replaced. A sample may
 * interrupt the code that frees a return instance, so every read tolerates a stale pointer.
 */
#ifndef KF_UNWIND_UPROBES_H
#define KF_UNWIND_UPROBES_H

#include <linux/sched.h>
#include <linux/sched/coredump.h>
#include <linux/uaccess.h>
#include <linux/uprobes.h>

/*
 * Return whether @mm may contain uprobes. Unlike kf_uprobes_get_task(), this is valid during a
 * task's first hit. The cast is for newer kernels, which wrap @mm->flags in a struct.
 */
static inline bool kf_uprobes_may_be_in_mm(const struct mm_struct *mm)
{
	return IS_ENABLED(CONFIG_UPROBES) &&
	       test_bit(MMF_HAS_UPROBES, (const unsigned long *)&mm->flags);
}

#ifdef CONFIG_UPROBES

/* Return the uprobe state of @task, or NULL if it has not hit a uprobe yet. */
static inline struct uprobe_task *kf_uprobes_get_task(const struct task_struct *task)
{
	return READ_ONCE(task->utask);
}

/*
 * Return the address that a uretprobe replaced in the innermost function that was entered with its
 * stack pointer at or above @min_sp, or 0. Instances that longjmp() abandoned lie below @min_sp.
 */
static inline unsigned long kf_uprobes_get_return_address(const struct task_struct *task,
							  unsigned long min_sp)
{
	struct uprobe_task *utask = kf_uprobes_get_task(task);
	unsigned long best_sp = ULONG_MAX, address = 0, sp;
	struct return_instance *instance;
	unsigned int i;

	if (!utask || get_kernel_nofault(instance, &utask->return_instances))
		return 0;
	for (i = 0; instance && i < MAX_URETPROBE_DEPTH && best_sp != min_sp; i++) {
		if (get_kernel_nofault(sp, &instance->stack))
			return 0;
		if (sp >= min_sp && sp < best_sp) {
			best_sp = sp;
			if (get_kernel_nofault(address, &instance->orig_ret_vaddr))
				return 0;
		}
		if (get_kernel_nofault(instance, &instance->next))
			return 0;
	}
	return address;
}

/*
 * Return the probed address if the current task is about to single-step an out-of-line instruction
 * at @ip, or else @ip.
 */
static inline unsigned long kf_uprobes_get_probed_address(unsigned long ip)
{
	struct uprobe_task *utask = kf_uprobes_get_task(current);
	unsigned long slot, probed_address;

	if (get_kernel_nofault(slot, &utask->xol_vaddr) || slot != ip ||
	    get_kernel_nofault(probed_address, &utask->vaddr))
		return ip;
	return probed_address;
}

#else

static inline void *kf_uprobes_get_task(const struct task_struct *task)
{
	return NULL;
}

static inline unsigned long kf_uprobes_get_return_address(const struct task_struct *task,
							  unsigned long min_sp)
{
	return 0;
}

static inline unsigned long kf_uprobes_get_probed_address(unsigned long ip)
{
	return ip;
}

#endif

#endif
