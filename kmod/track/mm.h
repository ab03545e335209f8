/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The tracked address spaces of the targets, looked up by struct mm_struct. */
#ifndef KF_TRACK_MM_H
#define KF_TRACK_MM_H

#include <linux/hashtable.h>

#include "track/mapping_set.h"

#define KF_MM_HASH_BITS 11

struct kf_mm {
	struct hlist_node node;
	struct mm_struct *mm; /* pinned by mmgrab(), so that the pointer is not reused */
	struct kf_mapping_set __rcu *mappings; /* newest set of the chain */
	bool mappings_incomplete; /* @mappings misses a mapping and could give wrong frames */
	bool in_exec; /* created by an exec that has not finished */
	bool stale; /* needs a new snapshot */
	unsigned long exec_pages; /* mm->exec_vm at the last snapshot, to detect munmap() */
	struct list_head list;
	/* Replaced chain, which the sweep puts after a grace period. */
	struct kf_mapping_set *retired;
	/* Next in the sweep's list of entries that await a grace period. */
	struct kf_mm *next_retired;
};

struct kf_mm_table {
	DECLARE_HASHTABLE(by_mm, KF_MM_HASH_BITS);
	struct list_head all;
	unsigned int nr_new; /* address spaces added since the last sweep */
};

void kf_mm_table_init(struct kf_mm_table *table);
void kf_mm_table_deinit(struct kf_mm_table *table);

/* The kf_mm_handle_*() functions run in probes, in the task that causes the event. */

/* Track the new address space @child, which inherits the current task's mappings. */
void kf_mm_handle_fork(struct kf_tracker *tracker, struct mm_struct *child);
/* Record the executable @vma, if its address space is tracked or should be. */
void kf_mm_handle_mmap(struct kf_tracker *tracker, struct vm_area_struct *vma);
/* Record that mremap() will move @size bytes of @vma, from page offset @pgoff, to @address. */
void kf_mm_handle_mremap(struct kf_tracker *tracker, struct vm_area_struct *vma, pgoff_t pgoff,
			 unsigned long address, unsigned long size);
/* Record that an exec has finished loading a program into @mm. */
void kf_mm_handle_exec(struct kf_tracker *tracker, struct mm_struct *mm);

/* Request a snapshot of @tracked_mm or, if it is NULL, a scan for untracked address spaces. */
void kf_mm_request_rescan(struct kf_tracker *tracker, struct kf_mm *tracked_mm);

/*
 * Return a reference to the mappings of @mm, or NULL if they are unknown or incomplete. It stays
 * valid across sleeps. Drop it with kf_mapping_set_put().
 */
struct kf_mapping_set *kf_mm_acquire_mappings(struct kf_tracker *tracker,
					      const struct mm_struct *mm);

/* Add the address spaces that should be tracked and are not. Called only by the sweep. */
void kf_mm_table_scan(struct kf_tracker *tracker);
/* Snapshot the stale address spaces and free the exited ones. Called only by the sweep. */
void kf_mm_table_sweep(struct kf_tracker *tracker);

/* Return the entry for @mm, or NULL. The caller must be in an RCU read-side section. */
static inline struct kf_mm *kf_mm_table_find(const struct kf_mm_table *table,
					     const struct mm_struct *mm)
{
	struct kf_mm *tracked_mm;

	hash_for_each_possible_rcu(table->by_mm, tracked_mm, node, (unsigned long)mm) {
		if (tracked_mm->mm == mm)
			return tracked_mm;
	}
	return NULL;
}

/* Return the mappings of @tracked_mm, or NULL if they are unknown or incomplete. Accepts NULL. */
static inline const struct kf_mapping_set *kf_mm_get_mappings(const struct kf_mm *tracked_mm)
{
	/* Pairs with the release in publish_snapshot(). */
	if (!tracked_mm || smp_load_acquire(&tracked_mm->mappings_incomplete))
		return NULL;
	return rcu_dereference_sched(tracked_mm->mappings);
}

/*
 * Mark @tracked_mm for a new snapshot, and return whether its number of executable pages is
 * unchanged since the last one. Used with KFLAME_POLL_MAPPINGS.
 */
static inline bool kf_mm_poll_mappings(struct kf_mm *tracked_mm)
{
	if (!READ_ONCE(tracked_mm->stale))
		WRITE_ONCE(tracked_mm->stale, true);
	return READ_ONCE(tracked_mm->exec_pages) == READ_ONCE(tracked_mm->mm->exec_vm);
}

#endif
