// SPDX-License-Identifier: GPL-2.0-or-later
/* Adding, removing and listing the target tasks of a session. */
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "compat/sched.h"
#include "track/tracker.h"

static_assert(sizeof(struct kf_target) <= KF_POOL_NODE_SIZE);

/*
 * Add @task unless it is already a target. Returns false without memory. RCU must keep @task from
 * being freed, or its entry would outlive it.
 */
static bool add_target(struct kf_tracker *tracker, const struct task_struct *task)
{
	struct kf_target *target = kf_tracker_alloc_node(tracker);
	unsigned long flags;
	bool is_duplicate;

	if (!target)
		return false;
	target->task = task;
	raw_spin_lock_irqsave(&tracker->lock, flags);
	is_duplicate = kf_targets_find(&tracker->targets, task);
	if (!is_duplicate)
		hash_add_rcu(tracker->targets.by_task, &target->node, (unsigned long)task);
	raw_spin_unlock_irqrestore(&tracker->lock, flags);
	if (is_duplicate)
		kf_pool_put(&tracker->pool, target);
	return true;
}

/*
 * Add all threads of @task. Returns false without memory.
 *
 * A thread that is created concurrently joins the tail of the list before it checks its parent. So
 * either it finds that its parent is a target, or this loop has yet to reach it.
 */
static bool add_threads(struct kf_tracker *tracker, struct task_struct *task)
{
	struct task_struct *thread;

	kf_for_each_thread(task, thread) {
		if (!add_target(tracker, thread))
			return false;
		smp_mb(); /* pairs with kf_targets_inherit() */
	}
	return true;
}

int kf_targets_add_pid(struct kf_tracker *tracker, pid_t id, bool all_threads)
{
	struct task_struct *task;
	int err = -ESRCH;

	rcu_read_lock();
	task = pid_task(find_vpid(id), PIDTYPE_PID);
	if (task)
		err = (all_threads ? add_threads(tracker, task) : add_target(tracker, task)) ?
			      0 :
			      -ENOMEM;
	rcu_read_unlock();
	return err;
}

/* A new task joins the tail of its list, so this loop reaches it or has added its parent. */
int kf_targets_copy(struct kf_tracker *tracker, const struct kf_targets *source)
{
	struct task_struct *process, *task;
	int err = 0;

	rcu_read_lock();
	kf_for_each_process_thread(process, task) {
		if (!kf_targets_find(source, task))
			continue;
		if (!add_target(tracker, task))
			err = -ENOMEM;
		smp_mb(); /* pairs with kf_targets_inherit() */
	}
	rcu_read_unlock();
	return err;
}

bool kf_targets_inherit(struct kf_tracker *tracker, const struct task_struct *child)
{
	smp_mb(); /* pairs with add_threads() and kf_targets_copy() */
	return kf_targets_find(&tracker->targets, current) && add_target(tracker, child);
}

/* Store references to at most @capacity targets in @tasks. Returns the number of all targets. */
static size_t collect_target_tasks(struct kf_tracker *tracker, struct task_struct **tasks,
				   size_t capacity)
{
	struct task_struct *process, *task;
	size_t count = 0;

	rcu_read_lock();
	kf_for_each_process_thread(process, task) {
		if (kf_tracker_is_target(tracker, task) && count++ < capacity)
			tasks[count - 1] = get_task_struct(task);
	}
	rcu_read_unlock();
	return count;
}

struct task_struct **kf_targets_get_tasks(struct kf_tracker *tracker)
{
	size_t capacity = 2 * collect_target_tasks(tracker, NULL, 0) + 256;
	struct task_struct **tasks = kvcalloc(capacity + 1, sizeof(*tasks), GFP_KERNEL_ACCOUNT);

	if (tasks && collect_target_tasks(tracker, tasks, capacity) > capacity)
		atomic_long_inc(&tracker->nr_missed);
	return tasks;
}

void kf_targets_put_tasks(struct task_struct **tasks)
{
	struct task_struct **task;

	for (task = tasks; *task; task++)
		put_task_struct(*task);
	kvfree(tasks);
}

void kf_targets_remove(struct kf_tracker *tracker, const struct task_struct *task)
{
	struct kf_target *target = kf_targets_find(&tracker->targets, task);
	unsigned long flags;

	if (!target)
		return;
	raw_spin_lock_irqsave(&tracker->lock, flags);
	hash_del_rcu(&target->node);
	raw_spin_unlock_irqrestore(&tracker->lock, flags);
	llist_add(&target->exited_node, &tracker->targets.exited);
}

void kf_targets_sweep(struct kf_tracker *tracker)
{
	struct kf_target *target, *next;

	llist_for_each_entry_safe(target, next, llist_del_all(&tracker->targets.exited),
				  exited_node)
		kfree_rcu(target, rcu);
}

void kf_targets_deinit(struct kf_targets *targets)
{
	struct kf_target *target, *next;
	struct hlist_node *next_node;
	unsigned int bucket;

	llist_for_each_entry_safe(target, next, llist_del_all(&targets->exited), exited_node)
		kfree(target);
	hash_for_each_safe(targets->by_task, bucket, next_node, target, node)
		kfree(target);
}
