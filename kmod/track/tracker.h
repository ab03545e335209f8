/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The tracker: a session's state for tasks, their address spaces and the mapped files.
 *
 * Probes add entries, and unhash the targets of freed tasks, under @lock. One work item, the sweep,
 * removes all other entries, and frees entries after a grace period. Samplers only read, under RCU.
 * @mutex keeps files and unwind tables alive while a netlink command uses them.
 */
#ifndef KF_TRACK_TRACKER_H
#define KF_TRACK_TRACKER_H

#include <linux/hashtable.h>
#include <linux/irq_work.h>
#include <linux/sched.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>

#include <uapi/kflame.h>

#include "track/cgroups.h"
#include "track/files.h"
#include "track/pool.h"
#include "track/mm.h"
#include "track/unwind_tables.h"
#include "track/targets.h"

struct kf_tracker {
	/* The members that samplers read. */
	u32 flags; /* enum kflame_session_flags */
	struct mm_struct *owner; /* address space of the process that configured the session */
	pid_t owner_tgid; /* identifies the owner's exiting threads, which have no mm */
	struct kf_targets targets;
	struct kf_mm_table mms;
	struct kf_cgroups cgroups;

	raw_spinlock_t lock;
	struct kf_pool pool;
	struct kf_files files;
	struct list_head node; /* in the list of trackers that the task hooks report to */
	atomic_long_t nr_missed; /* tasks and mappings not recorded for lack of memory */

	bool has_task_counters; /* the session has per-task perf events */
	bool counters_detached; /* a target's privileged exec has detached its perf events */

	struct mutex mutex;
	struct kf_tables tables;
	struct delayed_work sweep_work;
	struct irq_work kick_work;
	unsigned long last_sweep_time; /* in jiffies */
	bool kick_pending;
	bool needs_rescan; /* a target's address space may be untracked */
	bool stopped;
};

/*
 * Start tracking, with the current process as the owner. Adds KFLAME_POLL_MAPPINGS to @flags if
 * mappings cannot be probed. Returns 0 or a negative errno.
 */
int kf_tracker_init(struct kf_tracker *tracker, u32 *flags);
/* Stop tracking, but keep the state. Probes may still run until a grace period has passed. */
void kf_tracker_stop(struct kf_tracker *tracker);
void kf_tracker_deinit(struct kf_tracker *tracker);

/* Snapshot the targets' address spaces that are not tracked yet, and wait for that sweep. */
void kf_tracker_scan(struct kf_tracker *tracker);
/* Request an early sweep. Safe in any context. */
void kf_tracker_kick(struct kf_tracker *tracker);
/*
 * Allocate a node with kf_pool_get(), and request a sweep to refill the pool if it is low. Returns
 * NULL on failure, which is counted in @tracker->nr_missed.
 */
void *kf_tracker_alloc_node(struct kf_tracker *tracker);

static inline bool kf_tracker_is_owner(const struct kf_tracker *tracker,
				       const struct task_struct *task)
{
	return likely(task->mm) ? task->mm == tracker->owner : task->tgid == tracker->owner_tgid;
}

static inline bool kf_tracker_is_in_cgroups(const struct kf_tracker *tracker,
					    const struct task_struct *task)
{
	return unlikely(READ_ONCE(tracker->cgroups.count)) &&
	       kf_cgroups_contain_task(&tracker->cgroups, task);
}

/*
 * Return whether @task is a target. The owner may be one: its children are targets, and they share
 * its address space until they exec.
 */
static inline bool kf_tracker_is_target(const struct kf_tracker *tracker,
					const struct task_struct *task)
{
	return tracker->flags & KFLAME_ALL_TASKS || kf_targets_find(&tracker->targets, task) ||
	       kf_tracker_is_in_cgroups(tracker, task);
}

/*
 * Return whether the user's selection includes the current task, which must be the owner.
 * Interrupts that arrive while it runs are then sampled, because they are not profiler overhead.
 */
static inline bool kf_tracker_covers_owner(const struct kf_tracker *tracker)
{
	return tracker->flags & KFLAME_ALL_TASKS || kf_tracker_is_in_cgroups(tracker, current);
}

/*
 * Return whether the address space of @task must be tracked. With a target cgroup that is true of
 * every task, because any task may move into the cgroup at any time.
 */
static inline bool kf_tracker_tracks_task(const struct kf_tracker *tracker,
					  const struct task_struct *task)
{
	return READ_ONCE(tracker->cgroups.count) || kf_tracker_is_target(tracker, task);
}

#endif
