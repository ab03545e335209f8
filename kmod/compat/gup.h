/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading another task's memory without page faults. */
#ifndef KF_COMPAT_GUP_H
#define KF_COMPAT_GUP_H

#include <linux/hugetlb_inline.h>

#include "compat/mm.h"

#ifndef HAVE_FOLL_NOFAULT /* 5.16 */
/*
 * Return a reference to the page at @address of @mm, or NULL if it is not present. FOLL_MLOCK
 * without FOLL_POPULATE skips an absent page, except in hugetlbfs.
 */
static inline struct page *kf_get_present_page(struct mm_struct *mm, unsigned long address)
{
	struct vm_area_struct *vma;
	struct page *page = NULL;

	if (mmap_read_lock_killable(mm))
		return NULL;
	vma = vma_lookup(mm, address);
	if (vma && !is_vm_hugetlb_page(vma))
		get_user_pages_remote(mm, address, 1, FOLL_MLOCK | FOLL_FORCE, &page, NULL, NULL);
	mmap_read_unlock(mm);
	return page;
}
#endif

/*
 * Copy @size bytes within one page from @address of @task to @buffer. Returns false if the page is
 * not present. May sleep, but causes no page fault, which could block indefinitely. Older kernels
 * need FOLL_FORCE to find a page that NUMA balancing has made inaccessible.
 */
static inline bool kf_read_task_memory(struct task_struct *task, unsigned long address,
				       void *buffer, int size)
{
#ifdef HAVE_FOLL_NOFAULT
	return access_process_vm(task, address, buffer, size, FOLL_NOFAULT | FOLL_FORCE) == size;
#else
	struct mm_struct *mm = get_task_mm(task);
	struct page *page;

	if (!mm)
		return false;
	page = kf_get_present_page(mm, address);
	mmput(mm);
	if (!page)
		return false;
	memcpy(buffer, page_address(page) + offset_in_page(address), size);
	put_page(page);
	return true;
#endif
}

#endif
