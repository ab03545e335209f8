// SPDX-License-Identifier: GPL-2.0-or-later
/* The kernel stack and the user stack copy of a task that is not running. */
#include <linux/sched/mm.h>

#include "arch.h"
#include "compat/mm.h"
#include "unwind/kernel.h"
#include "unwind/off_cpu_task.h"
#include "unwind/user.h"

/* Unwind the kernel stack of @task, and copy its user registers from that stack to @regs. */
static enum kflame_unwind_status unwind_task_kernel_stack(struct kf_session *session,
							  struct kf_walk *walk,
							  struct task_struct *task,
							  struct pt_regs *regs)
{
	enum kflame_unwind_status status = KFLAME_UNWIND_TASK_RAN;
	void *stack;

	/*
	 * A task takes its pi_lock to enter TASK_DEAD, so the lock keeps its stack allocated. RCU
	 * does not before Linux 5.18, and put_task_stack() is not exported. The caller discards
	 * the result if @task has run meanwhile.
	 */
	raw_spin_lock_irq(&task->pi_lock);
	stack = READ_ONCE(task->stack);
	if (stack && !(task->flags & PF_EXITING) &&
	    !copy_from_kernel_nofault(regs, task_pt_regs(task), sizeof(*regs))) {
		status = KFLAME_UNWIND_COMPLETE;
		if (session->flags & KFLAME_HIDE_KERNEL)
			*walk->next++ =
				KFLAME_FRAME_KERNEL | kflame_encode_frame(KFLAME_ID_HIDDEN, 0);
		else
			status = kf_kernel_walk_task(walk, task);
	}
	raw_spin_unlock_irq(&task->pi_lock);
	return status;
}

/* Append a stack copy to @sample. Userspace unwinds it, as it does when a table is missing. */
static void append_stack_copy(struct kf_session *session, struct kf_stack_copy_source *source,
			      struct kflame_sample *sample, u32 capacity)
{
	struct mm_struct *mm = get_task_mm(source->task);
	struct kf_mapping_set *mappings;

	if (!mm)
		return;
	mappings = kf_mm_acquire_mappings(&session->tracker, mm);
	source->mappings = mappings;
	source->initial_sp = mm->start_stack;
	sample->type = KFLAME_RECORD_STACK_COPY_SAMPLE;
	sample->unwind_status = KFLAME_UNWIND_NO_TABLE;
	sample->size = kf_copy_user_stack(source, (void *)sample + sample->size,
					  (void *)sample + capacity) -
		       (void *)sample;
	/* If this is the last reference, the sweep has already waited for samplers. */
	kf_mapping_set_put(mappings);
	kf_mmput_async(mm);
}

void kf_unwind_off_cpu_task(struct kf_session *session, struct task_struct *task,
			    struct kflame_sample *sample, u32 capacity)
{
	struct kf_walk walk = {
		.next = sample->frames,
		.end = sample->frames + min_t(u32, session->max_stack, capacity / 4 / sizeof(u64)),
	};
	struct pt_regs regs;
	struct kf_stack_copy_source source = { task, &regs };

	sample->unwind_status = unwind_task_kernel_stack(session, &walk, task, &regs);
	sample->nr_frames = walk.next - sample->frames;
	sample->nr_kernel = sample->nr_frames;
	sample->size = (void *)walk.next - (void *)sample;
	if (sample->unwind_status != KFLAME_UNWIND_COMPLETE || !kf_has_user_stack(task))
		return;
	if (kf_user_is_compat(&regs))
		sample->unwind_status = KFLAME_UNWIND_COMPAT;
	else
		append_stack_copy(session, &source, sample, capacity);
}
