/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The executable mappings of an address space, as a chain of immutable mapping sets: one set for
 * each recent mapping, on top of a sorted snapshot of the older ones. A newer set overrides the
 * older sets. A forked child shares its parent's chain.
 */
#ifndef KF_TRACK_MAPPING_SET_H
#define KF_TRACK_MAPPING_SET_H

#include <linux/mm_types.h>
#include <linux/refcount.h>

#include <uapi/kflame_unwind.h>

#include "track/files.h"

struct kf_mapping {
	unsigned long start;
	unsigned long end;
	u64 bias; /* frame = address + bias */
	struct kf_file *file; /* NULL for generated code */
};

struct kf_mapping_set {
	/* Identifies this version of the address space. See unwind/rule_cache.h. */
	u64 generation_tag;
	struct kf_mapping_set *parent; /* next older set, or NULL */
	refcount_t refs;
	unsigned int depth; /* number of older sets in the chain */
	unsigned int nr_mappings;
	struct kf_mapping mappings[];
};

/*
 * Create a set that holds only @vma. Returns NULL on failure. Requires the mmap lock, and does not
 * sleep.
 */
struct kf_mapping_set *kf_mapping_set_from_vma(struct kf_tracker *tracker,
					       struct vm_area_struct *vma);
/*
 * Create a snapshot of the executable mappings of @mm. Returns NULL on failure. Requires the mmap
 * lock, and sleeps.
 */
struct kf_mapping_set *kf_mapping_set_from_mm(struct kf_tracker *tracker, struct mm_struct *mm);
/*
 * Give the unpublished @snapshot the generation tag of @chain, which may be NULL, if they have the
 * same mappings. The cached rules of the address space then stay valid.
 */
void kf_mapping_set_inherit_tag(struct kf_mapping_set *snapshot,
				const struct kf_mapping_set *chain);
/* Free a @set from kf_mapping_set_from_vma() that was never published. Does not sleep. */
void kf_mapping_set_discard(struct kf_tracker *tracker, struct kf_mapping_set *set);
/*
 * Drop a reference to @set, which may be NULL. No sampler may still be using the set through this
 * reference. Sleeps.
 */
void kf_mapping_set_put(struct kf_mapping_set *set);

/* Return whether @mapping is the uprobes area of out-of-line instructions and trampolines. */
static inline bool kf_mapping_is_uprobes(const struct kf_mapping *mapping)
{
	return mapping->start + mapping->bias == kflame_encode_frame(KFLAME_ID_UPROBES, 0);
}

/* Return the newest mapping in @set's chain that overlaps [@start, @end), or NULL. */
const struct kf_mapping *kf_mapping_set_find(const struct kf_mapping_set *set, unsigned long start,
					     unsigned long end);

#endif
