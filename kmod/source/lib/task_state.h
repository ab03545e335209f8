/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Task state classification for the sources that probe context switches. */
#ifndef KF_SOURCE_LIB_TASK_STATE_H
#define KF_SOURCE_LIB_TASK_STATE_H

#include <linux/mm.h>
#include <trace/events/sched.h>

#include "compat/sched.h"
#include "sample.h"
#include "source/source.h"
#include "tracepoint.h"

/* Classify @task by its scheduler @state, which is TASK_RUNNING if it was preempted. */
static inline enum kflame_task_state kf_get_task_state(const struct task_struct *task,
						       unsigned int state)
{
	if (state == TASK_RUNNING)
		return KFLAME_PREEMPTED;
	if (state & TASK_DEAD)
		return KFLAME_EXITED;
	if (task->in_iowait)
		return KFLAME_DISK_WAIT;
	if (state & (TASK_UNINTERRUPTIBLE | TASK_RTLOCK_WAIT) && !(state & TASK_NOLOAD))
		return KFLAME_BLOCKED;
	return KFLAME_SLEEPING;
}

#endif
