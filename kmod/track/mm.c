// SPDX-License-Identifier: GPL-2.0-or-later
/* Tracking of address spaces: updates from probes, snapshots, and freeing. */
#include <linux/delay.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "compat/mm.h"
#include "compat/sched.h"
#include "track/tracker.h"

/* Thresholds for the depth of a chain of mapping sets. */
#define DEPTH_STALE 8 /* the next sweep replaces the chain with a snapshot */
#define DEPTH_URGENT 64 /* request that sweep at once */
#define DEPTH_MAX 4096 /* drop further mappings */

/* Sweep at once after this many new address spaces: most exit soon, and each pins an mm. */
#define NEW_MMS_URGENT 256
#define MAX_LOCK_TRIES 8

static_assert(sizeof(struct kf_mm) <= KF_POOL_NODE_SIZE);

static struct kf_mapping_set *get_mappings_locked(struct kf_tracker *tracker,
						  const struct kf_mm *tracked_mm)
{
	return rcu_dereference_protected(tracked_mm->mappings, lockdep_is_held(&tracker->lock));
}

void kf_mm_request_rescan(struct kf_tracker *tracker, struct kf_mm *tracked_mm)
{
	bool *request_flag = tracked_mm ? &tracked_mm->stale : &tracker->needs_rescan;

	if (!READ_ONCE(*request_flag))
		WRITE_ONCE(*request_flag, true);
	kf_tracker_kick(tracker);
}

static void inherit_mappings(struct kf_tracker *tracker, struct kf_mm *tracked_mm,
			     const struct kf_mm *parent)
{
	struct kf_mapping_set *newest = get_mappings_locked(tracker, parent);

	if (newest)
		refcount_inc(&newest->refs);
	RCU_INIT_POINTER(tracked_mm->mappings, newest);
	tracked_mm->mappings_incomplete = parent->mappings_incomplete;
	/* Another thread may have changed the parent's mappings since the child got its copy. */
	tracked_mm->stale = READ_ONCE(parent->stale) || atomic_read(&parent->mm->mm_users) > 1;
	tracked_mm->exec_pages = READ_ONCE(parent->exec_pages);
}

/*
 * Return the entry for @mm, creating it if necessary, or NULL without memory. A new entry inherits
 * the mappings of @parent, which may be NULL. The caller must keep @mm in use.
 */
static struct kf_mm *find_or_add_mm(struct kf_tracker *tracker, struct mm_struct *mm,
				    const struct kf_mm *parent, bool in_exec)
{
	struct kf_mm *tracked_mm = kf_tracker_alloc_node(tracker), *existing;
	struct kf_mm_table *table = &tracker->mms;
	unsigned long flags;
	bool needs_sweep;

	if (!tracked_mm)
		return NULL;
	tracked_mm->mm = mm;
	tracked_mm->in_exec = in_exec;
	tracked_mm->stale = true;

	raw_spin_lock_irqsave(&tracker->lock, flags);
	existing = kf_mm_table_find(table, mm);
	if (!existing) {
		mmgrab(mm);
		if (parent)
			inherit_mappings(tracker, tracked_mm, parent);
		hash_add_rcu(table->by_mm, &tracked_mm->node, (unsigned long)mm);
		list_add_rcu(&tracked_mm->list, &table->all);
	}
	needs_sweep = ++table->nr_new >= NEW_MMS_URGENT;
	raw_spin_unlock_irqrestore(&tracker->lock, flags);

	if (existing)
		kf_pool_put(&tracker->pool, tracked_mm);
	if (needs_sweep)
		kf_tracker_kick(tracker);
	return existing ?: tracked_mm;
}

void kf_mm_handle_fork(struct kf_tracker *tracker, struct mm_struct *child)
{
	find_or_add_mm(tracker, child, kf_mm_table_find(&tracker->mms, current->mm), false);
}

/*
 * Return whether the chain at @newest already describes @mapping. Runtimes frequently switch their
 * code between writable and executable.
 */
static bool is_redundant_mapping(const struct kf_mapping_set *newest,
				 const struct kf_mapping *mapping)
{
	const struct kf_mapping *existing;

	if (!newest || newest->depth > DEPTH_URGENT)
		return false;
	existing = kf_mapping_set_find(newest, mapping->start, mapping->end);
	return existing && existing->start <= mapping->start && existing->end >= mapping->end &&
	       existing->bias == mapping->bias;
}

/* Push @set, which may be NULL, on the chain. Returns its depth, or -1 if it was not pushed. */
static int push_mapping_set(struct kf_tracker *tracker, struct kf_mm *tracked_mm,
			    struct kf_mapping_set *set)
{
	struct kf_mapping_set *newest;
	unsigned long flags;
	int depth = -1;

	raw_spin_lock_irqsave(&tracker->lock, flags);
	newest = get_mappings_locked(tracker, tracked_mm);
	if (!set || (newest && newest->depth >= DEPTH_MAX)) {
		WRITE_ONCE(tracked_mm->mappings_incomplete, true);
	} else if (!is_redundant_mapping(newest, set->mappings)) {
		depth = newest ? newest->depth + 1 : 0;
		set->parent = newest;
		set->depth = depth;
		rcu_assign_pointer(tracked_mm->mappings, set);
	}
	raw_spin_unlock_irqrestore(&tracker->lock, flags);
	return depth;
}

/*
 * Add @set to the chain and request a snapshot if one is due. Takes ownership of @set, which is
 * NULL if it could not be created.
 */
static void add_mapping_set(struct kf_tracker *tracker, struct kf_mm *tracked_mm,
			    struct kf_mapping_set *set)
{
	int depth = push_mapping_set(tracker, tracked_mm, set);

	if (depth < 0 && set)
		kf_mapping_set_discard(tracker, set);
	if (depth >= DEPTH_URGENT || READ_ONCE(tracked_mm->mappings_incomplete))
		kf_mm_request_rescan(tracker, tracked_mm);
	else if (depth >= DEPTH_STALE)
		WRITE_ONCE(tracked_mm->stale, true);
}

void kf_mm_handle_mmap(struct kf_tracker *tracker, struct vm_area_struct *vma)
{
	struct kf_mm *tracked_mm = kf_mm_table_find(&tracker->mms, vma->vm_mm);

	if (!tracked_mm && vma->vm_mm != tracker->owner && kf_tracker_tracks_task(tracker, current))
		tracked_mm = find_or_add_mm(tracker, vma->vm_mm, NULL, current->in_execve);
	if (tracked_mm)
		add_mapping_set(tracker, tracked_mm, kf_mapping_set_from_vma(tracker, vma));
}

/*
 * Return whether @vma may be a copy of the file text that it replaces at @address. See
 * backing_file.c.
 */
static bool may_be_text_copy(const struct kf_mm *tracked_mm, const struct vm_area_struct *vma,
			     unsigned long address, unsigned long size)
{
	const struct kf_mapping *replaced;

	if (vma->vm_file && file_inode(vma->vm_file)->i_nlink)
		return false;
	replaced = kf_mapping_set_find(kf_mm_get_mappings(tracked_mm), address, address + size);
	return replaced && replaced->file;
}

void kf_mm_handle_mremap(struct kf_tracker *tracker, struct vm_area_struct *vma, pgoff_t pgoff,
			 unsigned long address, unsigned long size)
{
	struct kf_mm *tracked_mm = kf_mm_table_find(&tracker->mms, vma->vm_mm);
	unsigned long old_address = vma->vm_start + ((pgoff - vma->vm_pgoff) << PAGE_SHIFT);
	struct kf_mapping_set *set;

	if (!tracked_mm)
		return;
	/* The snapshot drops the old range, and the new one if the move fails. */
	kf_mm_request_rescan(tracker, tracked_mm);
	if (may_be_text_copy(tracked_mm, vma, address, size))
		return;
	set = kf_mapping_set_from_vma(tracker, vma);
	if (set) {
		set->mappings[0].start = address;
		set->mappings[0].end = address + size;
		if (set->mappings[0].file)
			set->mappings[0].bias += old_address - address;
	}
	add_mapping_set(tracker, tracked_mm, set);
}

void kf_mm_handle_exec(struct kf_tracker *tracker, struct mm_struct *mm)
{
	struct kf_mm *tracked_mm = kf_mm_table_find(&tracker->mms, mm);

	if (tracked_mm)
		WRITE_ONCE(tracked_mm->in_exec, false);
	else
		kf_mm_request_rescan(tracker, find_or_add_mm(tracker, mm, NULL, false));
}

struct kf_mapping_set *kf_mm_acquire_mappings(struct kf_tracker *tracker,
					      const struct mm_struct *mm)
{
	struct kf_mapping_set *newest = NULL;
	struct kf_mm *tracked_mm;

	raw_spin_lock_irq(&tracker->lock);
	tracked_mm = kf_mm_table_find(&tracker->mms, mm);
	if (tracked_mm && !tracked_mm->mappings_incomplete)
		newest = get_mappings_locked(tracker, tracked_mm);
	if (newest)
		refcount_inc(&newest->refs);
	raw_spin_unlock_irq(&tracker->lock);
	return newest;
}

void kf_mm_table_scan(struct kf_tracker *tracker)
{
	struct task_struct *process, *task;

	rcu_read_lock();
	kf_for_each_process_thread(process, task) {
		if (task->flags & PF_KTHREAD || !kf_tracker_tracks_task(tracker, task))
			continue;
		task_lock(task);
		if (task->mm && task->mm != tracker->owner &&
		    !kf_mm_table_find(&tracker->mms, task->mm))
			find_or_add_mm(tracker, task->mm, NULL, task->in_execve);
		task_unlock(task);
	}
	rcu_read_unlock();
}

/*
 * Try to read-lock @mm for a bounded time, and return whether that succeeded. A task that is
 * blocked while holding its mmap lock must not stall the session.
 */
static bool try_lock_mm(struct mm_struct *mm)
{
	unsigned int nr_tries = MAX_LOCK_TRIES;

	while (!mmap_read_trylock(mm)) {
		if (!--nr_tries)
			return false;
		usleep_range(50, 200);
	}
	return true;
}

static void publish_snapshot(struct kf_tracker *tracker, struct kf_mm *tracked_mm,
			     struct kf_mapping_set *set)
{
	raw_spin_lock_irq(&tracker->lock);
	tracked_mm->retired = get_mappings_locked(tracker, tracked_mm);
	rcu_assign_pointer(tracked_mm->mappings, set);
	/* Pairs with kf_mm_get_mappings(). */
	smp_store_release(&tracked_mm->mappings_incomplete, false);
	WRITE_ONCE(tracked_mm->stale, false);
	WRITE_ONCE(tracked_mm->exec_pages, tracked_mm->mm->exec_vm);
	raw_spin_unlock_irq(&tracker->lock);
}

/*
 * Replace the chain of @tracked_mm with a snapshot. The mmap lock is held until the snapshot is
 * published, so that no new mapping is missed.
 */
static void snapshot_mappings(struct kf_tracker *tracker, struct kf_mm *tracked_mm)
{
	struct mm_struct *mm = tracked_mm->mm;
	struct kf_mapping_set *set;

	if (!mmget_not_zero(mm))
		return;
	if (try_lock_mm(mm)) {
		set = kf_mapping_set_from_mm(tracker, mm);
		if (set) {
			/* Only the sweep frees a chain. */
			kf_mapping_set_inherit_tag(
				set, rcu_dereference_protected(tracked_mm->mappings, true));
			publish_snapshot(tracker, tracked_mm, set);
		}
		mmap_read_unlock(mm);
	}
	kf_mmput_async(mm); /* tearing down an address space can take unbounded time */
}

static void unlink_tracked_mm(struct kf_tracker *tracker, struct kf_mm *tracked_mm)
{
	raw_spin_lock_irq(&tracker->lock);
	hash_del_rcu(&tracked_mm->node);
	list_del_rcu(&tracked_mm->list);
	raw_spin_unlock_irq(&tracker->lock);
}

static void destroy_tracked_mm(struct kf_mm *tracked_mm)
{
	kf_mapping_set_put(rcu_dereference_protected(tracked_mm->mappings, true));
	mmdrop(tracked_mm->mm);
	kfree(tracked_mm);
}

static void free_retired_list(struct kf_mm *tracked_mm)
{
	struct kf_mm *next;

	for (; tracked_mm; tracked_mm = next) {
		next = tracked_mm->next_retired;
		kf_mapping_set_put(tracked_mm->retired);
		tracked_mm->retired = NULL;
		if (!hash_hashed(&tracked_mm->node))
			destroy_tracked_mm(tracked_mm);
		cond_resched();
	}
}

void kf_mm_table_sweep(struct kf_tracker *tracker)
{
	struct kf_mm *tracked_mm, *retired = NULL;

	WRITE_ONCE(tracker->mms.nr_new, 0);
	/* Only the sweep removes entries from the list, and it never runs concurrently. */
	list_for_each_entry_rcu(tracked_mm, &tracker->mms.all, list, true) {
		if (!atomic_read(&tracked_mm->mm->mm_users)) {
			unlink_tracked_mm(tracker, tracked_mm);
		} else if (READ_ONCE(tracked_mm->stale) ||
			   tracked_mm->exec_pages != READ_ONCE(tracked_mm->mm->exec_vm)) {
			snapshot_mappings(tracker, tracked_mm);
			cond_resched();
		}
		if (tracked_mm->retired || !hash_hashed(&tracked_mm->node)) {
			tracked_mm->next_retired = retired;
			retired = tracked_mm;
		}
	}
	if (!retired)
		return;
	synchronize_rcu();
	free_retired_list(retired);
}

void kf_mm_table_init(struct kf_mm_table *table)
{
	INIT_LIST_HEAD(&table->all);
}

void kf_mm_table_deinit(struct kf_mm_table *table)
{
	struct kf_mm *tracked_mm, *next;

	list_for_each_entry_safe(tracked_mm, next, &table->all, list) {
		destroy_tracked_mm(tracked_mm);
		cond_resched();
	}
}
