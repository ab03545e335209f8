/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The functions that event sources call to record samples. */
#ifndef KF_SAMPLE_H
#define KF_SAMPLE_H

#include <linux/pid_namespace.h>

#include "session.h"

/*
 * Clock samples may use at most 1/KF_CPU_SHARE_DIVISOR of a CPU's time. Counter samples have a
 * separate limit of the same size.
 */
#define KF_CPU_SHARE_DIVISOR 4

enum kf_sample_cost {
	KF_COST_FAST,
	KF_COST_SLOW, /* much slower than most samples */
	KF_COST_STACK_COPY, /* slow, large, and expensive for the recorder too */
};

/*
 * Record a clock sample of the current task, from the @regs that an interrupt or NMI saved. @time
 * is in nanoseconds. The current CPU must have a ring. Returns the sample's cost class.
 */
enum kf_sample_cost kf_record_sample(const struct kf_event *event, struct pt_regs *regs, u64 time,
				     u64 weight);
/* Like kf_record_sample(), but also time the stages if the session has KFLAME_TIME_STAGES. */
enum kf_sample_cost kf_record_timed_sample(const struct kf_event *event, struct pt_regs *regs,
					   u64 time, u64 weight);

#define KF_MAX_FIELDS_RECORD_SIZE (sizeof(struct kflame_fields) + KFLAME_MAX_FIELDS)

/* One occurrence of an event. */
struct kf_sample_data {
	struct pt_regs *regs; /* NULL for a sample without a stack */
	u64 weight;
	const void *fields; /* payload of the fields record, if @fields_size is not 0 */
	u32 fields_size;
	/* Thread to report, or NULL for the current one; requires a NULL @regs. */
	const struct kflame_thread *thread;
	/* An interrupt saved @regs; otherwise the event occurred at @regs. */
	bool from_interrupt;
	bool any_task; /* record even if the current task is not a target */
	/* If not 0, the address of the event, which preceded the interrupt that saved @regs. */
	unsigned long precise_ip;
};

/*
 * Record @sample_data, if the current CPU has a ring and either the current task is a target or
 * @sample_data->any_task is set. Safe in any context. Returns the sample's cost class.
 */
enum kf_sample_cost kf_record_event(const struct kf_event *event,
				    const struct kf_sample_data *sample_data);
/*
 * Record @sample_data, which has no stack, for @sample_data.thread and with the timestamp @time.
 * Preemption must be disabled.
 */
void kf_record_past_event(const struct kf_event *event, struct kf_sample_data sample_data,
			  u64 time);

/* Fill @thread with the comm and cgroup of @task, and its IDs in @session's PID namespace. */
static __always_inline void kf_fill_thread_info(const struct kf_session *session,
						struct task_struct *task,
						struct kflame_thread *thread)
{
	if (likely(session->pid_ns == &init_pid_ns)) {
		thread->pid = task->tgid;
		thread->tid = task->pid;
	} else {
		thread->pid = task_tgid_nr_ns(task, session->pid_ns);
		thread->tid = task_pid_nr_ns(task, session->pid_ns);
	}
	BUILD_BUG_ON(sizeof(thread->comm) > sizeof(task->comm));
	memcpy(thread->comm, task->comm, sizeof(thread->comm));
	thread->cgroup = kf_get_cgroup_id(task);
}

/* Return whether the flags of @event exclude the mode, user or kernel, of @regs. */
static inline bool kf_event_excludes_mode(const struct kf_event *event, struct pt_regs *regs)
{
	return event->flags &&
	       event->flags & (user_mode(regs) ? KFLAME_SKIP_USER : KFLAME_SKIP_KERNEL);
}

/* Return the statistics of @event on the current CPU, which must have a ring. */
static inline struct kflame_event_stats *kf_event_get_stats(const struct kf_event *event)
{
	return &this_cpu_ptr(event->session->cpus)->ring.shared->events[event->index];
}

#endif
