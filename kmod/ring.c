// SPDX-License-Identifier: GPL-2.0-or-later
/* Allocation and mapping of the per-CPU rings. */
#include <linux/vmalloc.h>

#include "compat/mm.h"
#include "ring.h"

static_assert(sizeof(struct kflame_ring) <= PAGE_SIZE);
static_assert(sizeof(struct kflame_sample) == 64);
static_assert(sizeof(struct kflame_stack_copy) == 8 * KFLAME_NR_REGS + 40);

static atomic_long_t total_pages; /* record pages in the rings of all sessions */

static void uncharge_ring_pages(unsigned long size)
{
	atomic_long_sub(size >> PAGE_SHIFT, &total_pages);
}

static unsigned long get_mapping_size(unsigned long size)
{
	return PAGE_SIZE + size + KFLAME_RING_OVERFLOW_SIZE(size);
}

int kf_ring_init(struct kf_ring *ring, unsigned long size, int node, const u64 *tail,
		 struct irq_work *wakeup)
{
	if (atomic_long_add_return(size >> PAGE_SHIFT, &total_pages) <= totalram_pages() / 4)
		ring->shared = vzalloc_node(get_mapping_size(size), node);
	if (!ring->shared) {
		uncharge_ring_pages(size);
		return -ENOMEM;
	}
	ring->data = (void *)ring->shared + PAGE_SIZE;
	ring->size = size;
	ring->tail = tail;
	ring->wakeup = wakeup;
	return 0;
}

void kf_ring_deinit(struct kf_ring *ring)
{
	vfree(ring->shared);
	uncharge_ring_pages(ring->size);
}

/* remap_vmalloc_range() accepts only memory from vmalloc_user(), which has no node parameter. */
int kf_ring_mmap(struct kf_ring *ring, struct vm_area_struct *vma)
{
	unsigned long length = vma->vm_end - vma->vm_start, offset;
	int err = 0;

	if (vma->vm_flags & VM_WRITE)
		return -EPERM;
	if (length > get_mapping_size(ring->size))
		return -EINVAL;
	vm_flags_clear(vma, VM_MAYWRITE);
	vm_flags_set(vma, VM_DONTEXPAND | VM_DONTDUMP);
	for (offset = 0; offset < length && !err; offset += PAGE_SIZE)
		err = vm_insert_page(vma, vma->vm_start + offset,
				     vmalloc_to_page((void *)ring->shared + offset));
	return err;
}

bool kf_ring_needs_wakeup(struct kf_ring *ring)
{
	return (long)(READ_ONCE(ring->last_wakeup_head) - READ_ONCE(*ring->tail)) > 0;
}
