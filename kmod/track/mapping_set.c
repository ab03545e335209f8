// SPDX-License-Identifier: GPL-2.0-or-later
/* Creating, freeing and searching mapping sets. */
#include <linux/mm.h>
#include <linux/slab.h>

#include "compat/mm.h"
#include "generation_tag.h"
#include "track/backing_file.h"
#include "track/tracker.h"

static_assert(sizeof(struct kf_mapping_set) + sizeof(struct kf_mapping) <= KF_POOL_NODE_SIZE);

static bool has_name_prefix(struct vm_area_struct *vma, const char *prefix)
{
	const char *name = vma->vm_ops && vma->vm_ops->name ? vma->vm_ops->name(vma) : NULL;

	return name && str_has_prefix(name, prefix);
}

static bool append_mapping(struct kf_tracker *tracker, struct kf_mapping_set *set,
			   struct vm_area_struct *vma)
{
	struct kf_mapping *mapping = &set->mappings[set->nr_mappings];
	u64 start_frame = kflame_encode_address_frame(vma->vm_start), offset = 0;
	struct file *backing_file = kf_find_backing_file(vma, &offset);
	struct kf_file *file = NULL;

	if (backing_file) {
		file = kf_files_get(tracker, backing_file, file_inode(backing_file));
		if (!file)
			return false;
		start_frame = kflame_encode_frame(file->id, offset);
	} else if (has_name_prefix(vma, "[vdso]")) {
		file = kf_files_get_vdso(&tracker->files);
		start_frame = kflame_encode_frame(file->id, (u64)vma->vm_pgoff << PAGE_SHIFT);
	} else if (has_name_prefix(vma, "[uprobes")) {
		start_frame = kflame_encode_frame(KFLAME_ID_UPROBES, 0);
	}
	*mapping = (struct kf_mapping){ vma->vm_start, vma->vm_end, start_frame - vma->vm_start,
					file };
	set->nr_mappings++;
	return true;
}

static void init_mapping_set(struct kf_mapping_set *set)
{
	set->generation_tag = kf_alloc_generation_tag();
	refcount_set(&set->refs, 1);
}

struct kf_mapping_set *kf_mapping_set_from_vma(struct kf_tracker *tracker,
					       struct vm_area_struct *vma)
{
	struct kf_mapping_set *set = kf_tracker_alloc_node(tracker);

	if (!set)
		return NULL;
	init_mapping_set(set);
	if (append_mapping(tracker, set, vma))
		return set;
	kf_pool_put(&tracker->pool, set);
	return NULL;
}

static unsigned int count_executable_vmas(struct mm_struct *mm)
{
	VMA_ITERATOR(iterator, mm, 0);
	struct vm_area_struct *vma;
	unsigned int count = 0;

	for_each_vma(iterator, vma)
		count += !!(vma->vm_flags & VM_EXEC);
	return count;
}

struct kf_mapping_set *kf_mapping_set_from_mm(struct kf_tracker *tracker, struct mm_struct *mm)
{
	VMA_ITERATOR(iterator, mm, 0);
	unsigned int count = count_executable_vmas(mm);
	struct vm_area_struct *vma;
	struct kf_mapping_set *set;

	set = kvzalloc(struct_size(set, mappings, count), GFP_KERNEL | __GFP_NOWARN);
	if (!set)
		return NULL;
	init_mapping_set(set);
	for_each_vma(iterator, vma) {
		if (vma->vm_flags & VM_EXEC && set->nr_mappings < count &&
		    !append_mapping(tracker, set, vma)) {
			kf_mapping_set_put(set);
			return NULL;
		}
	}
	return set;
}

void kf_mapping_set_inherit_tag(struct kf_mapping_set *snapshot, const struct kf_mapping_set *chain)
{
	const struct kf_mapping_set *set;
	unsigned int i, count = 0;

	for (set = chain; set; set = set->parent)
		count += set->nr_mappings;
	if (!chain || count != snapshot->nr_mappings)
		return;
	for (i = 0; i < count; i++) {
		const struct kf_mapping *mapping = &snapshot->mappings[i];
		const struct kf_mapping *old =
			kf_mapping_set_find(chain, mapping->start, mapping->end);

		if (!old || memcmp(old, mapping, sizeof(*old)))
			return;
	}
	snapshot->generation_tag = chain->generation_tag;
}

void kf_mapping_set_discard(struct kf_tracker *tracker, struct kf_mapping_set *set)
{
	kf_file_put(set->mappings[0].file);
	kf_pool_put(&tracker->pool, set);
}

void kf_mapping_set_put(struct kf_mapping_set *set)
{
	while (set && refcount_dec_and_test(&set->refs)) {
		struct kf_mapping_set *parent = set->parent;

		while (set->nr_mappings)
			kf_file_put(set->mappings[--set->nr_mappings].file);
		kvfree(set);
		set = parent;
	}
}

const struct kf_mapping *kf_mapping_set_find(const struct kf_mapping_set *set, unsigned long start,
					     unsigned long end)
{
	for (; set; set = set->parent) {
		const struct kf_mapping *first = set->mappings;
		unsigned long count = set->nr_mappings;

		while (count) {
			const struct kf_mapping *middle = first + count / 2;

			if (middle->end <= start) {
				first = middle + 1;
				count--;
			} else if (middle->start < end) {
				return middle;
			}
			count /= 2;
		}
	}
	return NULL;
}
