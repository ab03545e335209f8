/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Task iteration, task states and the scheduler's tracepoint prototypes. */
#ifndef KF_COMPAT_SCHED_H
#define KF_COMPAT_SCHED_H

#include <linux/sched/signal.h>

#include "compat/have.h"

#ifdef HAVE_U64_CLONE_FLAGS /* 6.18 */
#define kf_clone_flags_t u64
#else
#define kf_clone_flags_t unsigned long
#endif

/*
 * for_each_thread() for RCU readers. With CONFIG_PROVE_RCU_LIST the kernel's macro refers to
 * tasklist_lock, which is not exported.
 */
#define kf_for_each_thread(task, thread) \
	list_for_each_entry_rcu(thread, &(task)->signal->thread_head, thread_node)

/* clang-format off */
#define kf_for_each_process_thread(process, thread) \
	for (process = &init_task; (process = next_task(process)) != &init_task;) \
		kf_for_each_thread(process, thread)
/* clang-format on */

#ifndef PF_USER_WORKER /* 6.4 */
#define PF_USER_WORKER 0
#endif

#ifndef TASK_RTLOCK_WAIT /* 5.15 */
#define TASK_RTLOCK_WAIT 0
#endif

static inline unsigned int kf_read_task_state(const struct task_struct *task)
{
#ifdef HAVE_TASK_STATE_RENAMED /* 5.14 */
	return READ_ONCE(task->__state);
#else
	return READ_ONCE(task->state);
#endif
}

/*
 * Define the sched_switch probe @name, which calls @handler(data, preempt, prev, next, prev_state).
 * A @handler that records a stack must be __always_inline.
 */
#ifdef HAVE_SWITCH_PREV_STATE /* 5.18 */
#define KF_DEFINE_SWITCH_PROBE(name, handler)                                \
	static void name(void *data, bool preempt, struct task_struct *prev, \
			 struct task_struct *next, unsigned int prev_state)  \
	{                                                                    \
		handler(data, preempt, prev, next, prev_state);              \
	}
#else
#define KF_DEFINE_SWITCH_PROBE(name, handler)                                 \
	static void name(void *data, bool preempt, struct task_struct *prev,  \
			 struct task_struct *next)                            \
	{                                                                     \
		handler(data, preempt, prev, next, kf_read_task_state(prev)); \
	}
#endif

#endif
