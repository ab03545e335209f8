/* SPDX-License-Identifier: GPL-2.0-or-later */
/* VMA and mm_struct functions, for kernels without them. */
#ifndef KF_COMPAT_MM_H
#define KF_COMPAT_MM_H

#include <linux/mm.h>
#include <linux/sched/mm.h>

#include "compat/have.h"

#ifndef HAVE_VM_FLAGS_CLEAR /* 6.3 */
static inline void vm_flags_clear(struct vm_area_struct *vma, vm_flags_t flags)
{
	vma->vm_flags &= ~flags;
}

static inline void vm_flags_set(struct vm_area_struct *vma, vm_flags_t flags)
{
	vma->vm_flags |= flags;
}
#endif

#ifndef HAVE_VMA_LOOKUP /* 5.14 */
static inline struct vm_area_struct *vma_lookup(struct mm_struct *mm, unsigned long address)
{
	struct vm_area_struct *vma = find_vma(mm, address);

	return vma && vma->vm_start <= address ? vma : NULL;
}
#endif

#ifndef VMA_ITERATOR /* 6.1 */
#define VMA_ITERATOR(name, mm, address) struct vm_area_struct *name = find_vma(mm, address)
#define for_each_vma(iterator, vma) for (; ((vma) = (iterator)); (iterator) = (iterator)->vm_next)
#endif

/* Drop a reference to @mm, with any teardown in a worker if the kernel supports that. May sleep. */
static inline void kf_mmput_async(struct mm_struct *mm)
{
#ifdef HAVE_EXPORT_mmput_async /* 6.0 */
	mmput_async(mm);
#else
	mmput(mm);
#endif
}

#endif
