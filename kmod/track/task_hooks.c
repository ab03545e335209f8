// SPDX-License-Identifier: GPL-2.0-or-later
/* Tracepoints and kprobes for fork, exec, task freeing, mmap() and mremap(). */
#include <linux/binfmts.h>
#include <linux/mm.h>
#include <linux/security.h>
#include <trace/events/sched.h>
#include <trace/events/task.h>

#include "compat/sched.h"
#include "code_probe.h"
#include "track/task_hooks.h"
#include "tracepoint.h"

struct workqueue_struct *kf_workqueue;

static DEFINE_MUTEX(hooks_lock); /* protects the variables below */
static LIST_HEAD(trackers); /* read under RCU */
static bool tracepoints_attached;
static bool mmap_attached;
static bool mremap_attached;
static struct kf_code_probe mmap_probe;
static struct kf_code_probe mremap_probe;

static void on_new_task(void *data, struct task_struct *task, kf_clone_flags_t flags)
{
	struct kf_tracker *tracker;

	rcu_read_lock_sched();
	list_for_each_entry_rcu(tracker, &trackers, node) {
		if (!(tracker->flags & KFLAME_ALL_TASKS) && !kf_targets_inherit(tracker, task) &&
		    !READ_ONCE(tracker->cgroups.count))
			continue;
		if (task->mm && !(flags & CLONE_VM))
			kf_mm_handle_fork(tracker, task->mm);
	}
	rcu_read_unlock_sched();
}

/*
 * Return whether @task has a perf context. The perf core detaches all events from a task that gains
 * privileges by exec.
 */
static bool has_perf_context(const struct task_struct *task)
{
#ifdef CONFIG_PERF_EVENTS
	/* Before Linux 6.2 the member is an array. */
	return memchr_inv(&task->perf_event_ctxp, 0, sizeof(task->perf_event_ctxp));
#else
	return false;
#endif
}

static void on_exec(void *data, struct task_struct *task, pid_t old_pid, struct linux_binprm *bprm)
{
	struct kf_tracker *tracker;

	rcu_read_lock_sched();
	list_for_each_entry_rcu(tracker, &trackers, node) {
		if (kf_tracker_tracks_task(tracker, task))
			kf_mm_handle_exec(tracker, task->mm);
		if (READ_ONCE(tracker->has_task_counters) && !has_perf_context(task) &&
		    kf_tracker_is_target(tracker, task))
			WRITE_ONCE(tracker->counters_detached, true);
	}
	rcu_read_unlock_sched();
}

static void on_free_task(void *data, struct task_struct *task)
{
	struct kf_tracker *tracker;

	rcu_read_lock_sched();
	list_for_each_entry_rcu(tracker, &trackers, node)
		kf_targets_remove(tracker, task);
	rcu_read_unlock_sched();
}

/* The arguments of kf_mm_handle_mremap(). */
struct vma_move {
	unsigned long address;
	unsigned long size;
	pgoff_t pgoff;
};

/* Report an executable @vma to the trackers that do not poll. @move is NULL except for mremap(). */
static void report_vma(struct vm_area_struct *vma, const struct vma_move *move)
{
	struct kf_tracker *tracker;

	if (!(vma->vm_flags & VM_EXEC))
		return;
	rcu_read_lock_sched();
	list_for_each_entry_rcu(tracker, &trackers, node) {
		if (tracker->flags & KFLAME_POLL_MAPPINGS)
			continue;
		if (move)
			kf_mm_handle_mremap(tracker, vma, move->pgoff, move->address, move->size);
		else
			kf_mm_handle_mmap(tracker, vma);
	}
	rcu_read_unlock_sched();
}

static void on_mmap(struct kf_code_probe *probe, struct pt_regs *regs)
{
	report_vma((void *)regs_get_kernel_argument(regs, 0), NULL);
}

/* The arguments are those of copy_vma(), which only a moving mremap() calls. */
static void on_mremap(struct kf_code_probe *probe, struct pt_regs *regs)
{
	struct vm_area_struct **vma = (void *)regs_get_kernel_argument(regs, 0);
	struct vma_move move = {
		.address = regs_get_kernel_argument(regs, 1),
		.size = regs_get_kernel_argument(regs, 2),
		.pgoff = regs_get_kernel_argument(regs, 3),
	};

	report_vma(*vma, &move);
}

static int attach_task_tracepoints(void)
{
	int err;

	err = kf_tracepoint_attach(sched_process_free, on_free_task, NULL);
	if (err)
		return err;
	err = kf_tracepoint_attach(sched_process_exec, on_exec, NULL);
	if (err)
		goto err_detach_free;
	err = kf_tracepoint_attach(task_newtask, on_new_task, NULL);
	if (err)
		goto err_detach_exec;
	return 0;

err_detach_exec:
	kf_tracepoint_detach(sched_process_exec, on_exec, NULL);
err_detach_free:
	kf_tracepoint_detach(sched_process_free, on_free_task, NULL);
	return err;
}

static void detach_task_tracepoints(void)
{
	kf_tracepoint_detach(task_newtask, on_new_task, NULL);
	kf_tracepoint_detach(sched_process_exec, on_exec, NULL);
	kf_tracepoint_detach(sched_process_free, on_free_task, NULL);
}

/*
 * Attach the mmap() and mremap() probes, and return whether the mmap() probe is attached. There is
 * no tracepoint for new mappings, but the kernel always calls perf_event_mmap() for them.
 */
static bool attach_mapping_probes(void)
{
	if (security_locked_down(LOCKDOWN_KPROBES))
		return false;
	if (!mmap_attached)
		mmap_attached = !kf_code_probe_attach(&mmap_probe, "perf_event_mmap", on_mmap);
	/* mremap() skips perf_event_mmap(). Without this probe, a snapshot finds moved code. */
	if (mmap_attached && !mremap_attached)
		mremap_attached = !kf_code_probe_attach(&mremap_probe, "copy_vma", on_mremap);
	return mmap_attached;
}

/*
 * Detach the hooks if no tracker is subscribed. This runs from a workqueue, because removing a
 * kprobe takes several grace periods, for which a recorder should not wait.
 */
static void detach_unused_hooks(struct work_struct *work)
{
	mutex_lock(&hooks_lock);
	if (list_empty(&trackers)) {
		if (tracepoints_attached)
			detach_task_tracepoints();
		if (mmap_attached)
			kf_code_probe_unregister(&mmap_probe);
		if (mremap_attached)
			kf_code_probe_unregister(&mremap_probe);
		mremap_attached = false;
		tracepoints_attached = false;
		mmap_attached = false;
	}
	mutex_unlock(&hooks_lock);
}

static DECLARE_DELAYED_WORK(detach_work, detach_unused_hooks);

int kf_task_hooks_subscribe(struct kf_tracker *tracker)
{
	int err;

	mutex_lock(&hooks_lock);
	err = tracepoints_attached ? 0 : attach_task_tracepoints();
	if (!err) {
		tracepoints_attached = true;
		if (!(tracker->flags & KFLAME_POLL_MAPPINGS) && !attach_mapping_probes())
			tracker->flags |= KFLAME_POLL_MAPPINGS;
		/* A new task must reach older sessions first, since this one may copy targets. */
		list_add_tail_rcu(&tracker->node, &trackers);
	}
	mutex_unlock(&hooks_lock);
	return err;
}

void kf_task_hooks_unsubscribe(struct kf_tracker *tracker)
{
	mutex_lock(&hooks_lock);
	list_del_rcu(&tracker->node);
	mutex_unlock(&hooks_lock);
	/* The delay lets the next recording reuse the hooks, and not wait for their removal. */
	mod_delayed_work(kf_workqueue, &detach_work, HZ);
}

int kf_task_hooks_init(void)
{
	kf_workqueue = alloc_workqueue(KFLAME_NAME, WQ_UNBOUND, 0);
	return kf_workqueue ? 0 : -ENOMEM;
}

void kf_task_hooks_exit(void)
{
	flush_delayed_work(&detach_work);
	destroy_workqueue(kf_workqueue);
	tracepoint_synchronize_unregister();
}
