// SPDX-License-Identifier: GPL-2.0-or-later
/* The lifecycle of a tracker, and its periodic sweep. */
#include <linux/sched/mm.h>

#include "compat/irq_work.h"
#include "track/task_hooks.h"
#include "track/tracker.h"

#define SWEEP_INTERVAL (HZ / 2)
#define MIN_SWEEP_INTERVAL msecs_to_jiffies(20) /* limits the rate of requested sweeps */

static void run_sweep(struct work_struct *work)
{
	struct kf_tracker *tracker = container_of(work, struct kf_tracker, sweep_work.work);

	if (READ_ONCE(tracker->stopped))
		return;
	/* Requeue first, so that any later kick brings the next sweep forward. */
	WRITE_ONCE(tracker->last_sweep_time, jiffies);
	queue_delayed_work(kf_workqueue, &tracker->sweep_work, SWEEP_INTERVAL);
	smp_store_mb(tracker->kick_pending, false); /* pairs with kf_tracker_kick() */

	kf_pool_fill(&tracker->pool);
	if (READ_ONCE(tracker->needs_rescan)) {
		WRITE_ONCE(tracker->needs_rescan, false);
		kf_mm_table_scan(tracker);
	}
	kf_mm_table_sweep(tracker);
	kf_targets_sweep(tracker);
	mutex_lock(&tracker->mutex);
	kf_files_sweep(tracker);
	kf_tables_sweep(tracker);
	mutex_unlock(&tracker->mutex);
}

static void handle_kick(struct irq_work *work)
{
	struct kf_tracker *tracker = container_of(work, struct kf_tracker, kick_work);
	unsigned long elapsed = jiffies - READ_ONCE(tracker->last_sweep_time);

	mod_delayed_work(kf_workqueue, &tracker->sweep_work,
			 MIN_SWEEP_INTERVAL - min(elapsed, MIN_SWEEP_INTERVAL));
}

void kf_tracker_kick(struct kf_tracker *tracker)
{
	smp_mb(); /* the caller's request must be visible to the sweep that clears the flag */
	if (READ_ONCE(tracker->kick_pending))
		return;
	WRITE_ONCE(tracker->kick_pending, true);
	irq_work_queue(&tracker->kick_work);
}

void *kf_tracker_alloc_node(struct kf_tracker *tracker)
{
	void *node = kf_pool_get(&tracker->pool);

	if (kf_pool_is_low(&tracker->pool))
		kf_tracker_kick(tracker);
	if (!node)
		atomic_long_inc(&tracker->nr_missed);
	return node;
}

void kf_tracker_scan(struct kf_tracker *tracker)
{
	WRITE_ONCE(tracker->needs_rescan, true);
	mod_delayed_work(kf_workqueue, &tracker->sweep_work, 0);
	flush_delayed_work(&tracker->sweep_work);
}

int kf_tracker_init(struct kf_tracker *tracker, u32 *flags)
{
	int err;

	if (!current->mm)
		return -EINVAL;
	memset(tracker, 0, sizeof(*tracker));
	raw_spin_lock_init(&tracker->lock);
	mutex_init(&tracker->mutex);
	INIT_DELAYED_WORK(&tracker->sweep_work, run_sweep);
	tracker->kick_work = IRQ_WORK_INIT_HARD(handle_kick);
	kf_mm_table_init(&tracker->mms);
	kf_files_init(&tracker->files);
	kf_tables_init(&tracker->tables);
	kf_pool_init(&tracker->pool);
	tracker->flags = *flags;
	tracker->owner = current->mm;
	tracker->owner_tgid = current->tgid;
	mmgrab(tracker->owner);

	err = kf_task_hooks_subscribe(tracker);
	if (err) {
		kf_tracker_deinit(tracker);
		return err;
	}
	*flags = tracker->flags;
	queue_delayed_work(kf_workqueue, &tracker->sweep_work, SWEEP_INTERVAL);
	return 0;
}

void kf_tracker_stop(struct kf_tracker *tracker)
{
	if (tracker->stopped)
		return;
	WRITE_ONCE(tracker->stopped, true);
	kf_task_hooks_unsubscribe(tracker);
}

void kf_tracker_deinit(struct kf_tracker *tracker)
{
	/* A running sweep may kick. The sweep that the kick queues finds the tracker stopped. */
	cancel_delayed_work_sync(&tracker->sweep_work);
	irq_work_sync(&tracker->kick_work);
	cancel_delayed_work_sync(&tracker->sweep_work);

	kf_cgroups_deinit(&tracker->cgroups);
	kf_targets_deinit(&tracker->targets);
	kf_mm_table_deinit(&tracker->mms);
	kf_files_deinit(&tracker->files);
	kf_tables_deinit(&tracker->tables);
	kf_pool_deinit(&tracker->pool);
	mmdrop(tracker->owner);
	mutex_destroy(&tracker->mutex);
}
