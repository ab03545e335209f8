/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The set of target tasks, keyed by task_struct pointer from creation until the task is freed. */
#ifndef KF_TRACK_TARGETS_H
#define KF_TRACK_TARGETS_H

#include <linux/hashtable.h>
#include <linux/llist.h>

#define KF_TARGET_HASH_BITS 11

struct kf_tracker;

struct kf_target {
	struct hlist_node node;
	const struct task_struct *task;
	union {
		struct llist_node exited_node;
		struct rcu_head rcu;
	};
};

struct kf_targets {
	DECLARE_HASHTABLE(by_task, KF_TARGET_HASH_BITS);
	struct llist_head exited; /* removed entries, which the sweep frees */
};

void kf_targets_deinit(struct kf_targets *targets);

/*
 * Add the task @id, in the caller's PID namespace, or with @all_threads its thread group. Returns
 * 0, -ESRCH or -ENOMEM.
 */
int kf_targets_add_pid(struct kf_tracker *tracker, pid_t id, bool all_threads);
/* Add the tasks in @source, which belongs to another session. Returns 0 or -ENOMEM. */
int kf_targets_copy(struct kf_tracker *tracker, const struct kf_targets *source);
/* Add the new @child if the current task is a target. Returns whether it was added. */
bool kf_targets_inherit(struct kf_tracker *tracker, const struct task_struct *child);
/*
 * Return a NULL-terminated array of references to the target tasks, or NULL without memory. Free it
 * with kf_targets_put_tasks().
 */
struct task_struct **kf_targets_get_tasks(struct kf_tracker *tracker);
void kf_targets_put_tasks(struct task_struct **tasks);
/* Remove @task, which is being freed, if it is a target. Safe in probes. */
void kf_targets_remove(struct kf_tracker *tracker, const struct task_struct *task);
/* Free the removed entries after a grace period. */
void kf_targets_sweep(struct kf_tracker *tracker);

/* Return the entry for @task, or NULL. The caller must be in an RCU read-side section. */
static inline struct kf_target *kf_targets_find(const struct kf_targets *targets,
						const struct task_struct *task)
{
	struct kf_target *target;

	hash_for_each_possible_rcu(targets->by_task, target, node, (unsigned long)task) {
		if (target->task == task)
			return target;
	}
	return NULL;
}

#endif
