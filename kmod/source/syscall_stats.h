/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Per-CPU system call statistics, by thread and call number. An entry is recorded as a sample when
 * a call evicts it, or finds it more than a second old.
 */
#ifndef KF_SOURCE_SYSCALL_STATS_H
#define KF_SOURCE_SYSCALL_STATS_H

#include <uapi/kflame_fields.h>

#include "sample.h"

/* Greater than the common system call numbers, and within alloc_percpu()'s size limit. */
#define KF_NR_SYSCALL_STATS 337

struct kf_syscall_stats {
	struct kf_syscall_stats_entry {
		struct kflame_syscall_stats fields;
		struct kflame_thread thread;
		u64 total_duration; /* in nanoseconds */
		u64 expires; /* time after which a call flushes the entry, in nanoseconds */
		pid_t pid; /* thread ID in the initial PID namespace */
	} entries[KF_NR_SYSCALL_STATS];
};

/* One finished system call of the current task. Times are in nanoseconds. */
struct kf_syscall_record {
	u64 end_time;
	u64 duration;
	u32 arch;
	int number;
	bool failed;
};

/* Add @call to @stats, which belongs to the current CPU. Preemption must be disabled. */
void kf_syscall_stats_add(struct kf_syscall_stats *stats, const struct kf_event *event,
			  const struct kf_syscall_record *call);
/* Record and clear all entries of @stats, which no probe may be using. */
void kf_syscall_stats_flush(struct kf_syscall_stats *stats, const struct kf_event *event);

#endif
