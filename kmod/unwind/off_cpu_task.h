/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Unwinding of a task that is not running. */
#ifndef KF_UNWIND_OFF_CPU_TASK_H
#define KF_UNWIND_OFF_CPU_TASK_H

#include "session.h"

/*
 * Write the stack of the off-CPU @task to @sample, which has @capacity bytes, and set the sample's
 * size, type and unwind status. Sleeps. The stack is valid only if @task has not run meanwhile.
 */
void kf_unwind_off_cpu_task(struct kf_session *session, struct task_struct *task,
			    struct kflame_sample *sample, u32 capacity);

#endif
