/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The interface that every event source implements. */
#ifndef KF_SOURCE_H
#define KF_SOURCE_H

#include "netlink.h"
#include "session.h"

struct kf_counter_value {
	u64 count;
	u64 enabled; /* nanoseconds for which the counter was enabled */
	u64 running; /* nanoseconds for which it was counting */
};

/**
 * struct kf_source - operations of an event source
 * @create: validates the event's settings and allocates its state. Returns 0 or a negative errno.
 * @attach: registers the source's probes or handlers. Returns 0 or a negative errno.
 * @set_enabled_on_cpu: optional. Runs on each online CPU that the session uses, after @attach and
 *	before @detach, and on any that goes online or offline in between. Interrupts are disabled,
 *	and the call may have interrupted one of the source's probes.
 * @detach: undoes @attach. No sample is in progress on return, unless @needs_grace_period is set.
 * @destroy: frees the event's state. An RCU grace period has passed since @detach.
 * @read: optional. Adds to sum the value of one CPU, or the total if cpu is -1. Returns 0 or a
 *	negative errno.
 * @needs_grace_period: samples may be in progress until an RCU grace period after @detach
 */
struct kf_source {
	int (*create)(struct kf_event *event, const struct kf_request *request);
	int (*attach)(struct kf_event *event);
	void (*set_enabled_on_cpu)(struct kf_event *event, unsigned int cpu, bool enable);
	void (*detach)(struct kf_event *event);
	void (*destroy)(struct kf_event *event);
	int (*read)(struct kf_event *event, int cpu, struct kf_counter_value *sum);
	bool needs_grace_period;
};

extern const struct kf_source kf_timer_source;
extern const struct kf_source kf_nmi_source;
extern const struct kf_source kf_counter_source;
extern const struct kf_source kf_kprobe_source;
extern const struct kf_source kf_uprobe_source;
extern const struct kf_source kf_off_cpu_source;
extern const struct kf_source kf_sched_slice_source;
extern const struct kf_source kf_syscall_source;
extern const struct kf_source kf_lock_source;
extern const struct kf_source kf_block_source;
extern const struct kf_source kf_slab_source;
extern const struct kf_source kf_pages_source;
extern const struct kf_source kf_malloc_source;

/*
 * Add the sample and the CPU of off-CPU task number @index to @request's reply: see
 * KFLAME_CMD_GET_OFF_CPU_TASK. Returns 0 or a negative errno. An @index past the last task frees
 * the list and returns -ENOENT.
 */
int kf_off_cpu_get_task_sample(struct kf_event *event, u64 index, struct kf_request *request);
/* Unregister the NMI handlers, at module unload. */
void kf_nmi_exit(void);

#endif
