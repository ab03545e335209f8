/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Unwinding and copying of user stacks. */
#ifndef KF_UNWIND_USER_H
#define KF_UNWIND_USER_H

#include "compat/sched.h"
#include "track/tracker.h"
#include "unwind/rule_cache.h"

#define KF_STACK_COPY_SIZE \
	(sizeof(struct kflame_stack_copy) + 4096 * sizeof(struct kflame_stack_slot))

/*
 * Append the current task's user frames to @walk, and return the unwind status. @regs are the
 * interrupted registers, of user or kernel mode. Called by samplers.
 */
enum kflame_unwind_status kf_user_walk(struct kf_walk *walk, struct kf_tracker *tracker,
				       struct pt_regs *regs);

/*
 * Return the frame of @address in the current task's code, which has KFLAME_ID_UNKNOWN if no known
 * mapping contains it. Called by samplers.
 */
u64 kf_user_get_frame(struct kf_tracker *tracker, unsigned long address);

struct kf_stack_copy_source {
	struct task_struct *task; /* the copy sleeps unless this is the current task */
	const struct pt_regs *regs; /* user registers */
	const struct kf_mapping_set *mappings; /* NULL if unknown */
	unsigned long initial_sp; /* stack pointer at process start */
};

/*
 * Write the registers and stack slots of @source to @stack_copy, whose buffer ends at @limit.
 * Returns the end of the data written.
 */
void *kf_copy_user_stack(const struct kf_stack_copy_source *source,
			 struct kflame_stack_copy *stack_copy, void *limit);

static inline bool kf_has_user_stack(const struct task_struct *task)
{
	return task->mm && !(task->flags & (PF_KTHREAD | PF_IO_WORKER | PF_USER_WORKER));
}

#endif
