/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Unwinding of kernel stacks. Each architecture implements these functions. */
#ifndef KF_UNWIND_KERNEL_H
#define KF_UNWIND_KERNEL_H

#include <linux/ptrace.h>

#include "unwind/rule_cache.h"

/*
 * Unwind the current task's kernel stack from @regs, using the kernel's unwinder for every step.
 * @walk must have space for at least one frame. Returns the unwind status.
 */
enum kflame_unwind_status kf_kernel_walk_uncached(struct kf_walk *walk, struct pt_regs *regs);

/*
 * Step out of the function interrupted at @regs, which the kernel cannot unwind. Returns whether
 * @caller_regs were found.
 */
bool kf_kernel_step_leaf(const struct pt_regs *regs, struct pt_regs *caller_regs);

/*
 * Fill in @site_regs to unwind from the caller of the function that captured @regs. Tracepoints and
 * some software counters capture only a few registers, in their own function. Returns false if
 * @regs were saved by an interrupt or exception.
 */
bool kf_kernel_get_call_site_regs(const struct pt_regs *regs, struct pt_regs *site_regs);

/*
 * Unwind the kernel stack of the off-CPU @task, and return the unwind status. The caller must keep
 * that stack allocated, even if @task runs or exits.
 */
enum kflame_unwind_status kf_kernel_walk_task(struct kf_walk *walk, struct task_struct *task);

#if defined(CONFIG_UNWINDER_ORC) || defined(CONFIG_ARM64)
void kf_kernel_walk_init(void);
/* Unwind as kf_kernel_walk_uncached() does, but use and fill the rule cache of @walk. */
enum kflame_unwind_status kf_kernel_walk(struct kf_walk *walk, struct pt_regs *regs);
#else
static inline void kf_kernel_walk_init(void)
{
}

static inline enum kflame_unwind_status kf_kernel_walk(struct kf_walk *walk, struct pt_regs *regs)
{
	return kf_kernel_walk_uncached(walk, regs);
}
#endif

#ifdef CONFIG_UNWINDER_ORC
/*
 * Unwind out of a context switch at @regs, in which the current task already runs on the next
 * task's stack. Appends the frames on that stack to @walk, and fills in @caller_regs to continue on
 * the task's own stack. Returns false, and appends nothing, if @regs are not in a context switch.
 */
bool kf_kernel_step_context_switch(struct kf_walk *walk, struct pt_regs *regs,
				   struct pt_regs *caller_regs);
#else
static inline bool kf_kernel_step_context_switch(struct kf_walk *walk, struct pt_regs *regs,
						 struct pt_regs *caller_regs)
{
	return false;
}
#endif

struct kprobe;

#ifdef CONFIG_X86
/* Return whether @address is in the code that the kernel has generated for @probe. */
bool kf_kernel_is_in_probe_buffer(unsigned long address, const struct kprobe *probe);
#else
/* The buffer is single-stepped with interrupts masked, so no timer sample can hit it. */
static inline bool kf_kernel_is_in_probe_buffer(unsigned long address, const struct kprobe *probe)
{
	return false;
}
#endif

#endif
