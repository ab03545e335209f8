/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lookup of the program file whose code an executable VMA contains. */
#ifndef KF_TRACK_BACKING_FILE_H
#define KF_TRACK_BACKING_FILE_H

#include <linux/mm_types.h>

/*
 * Return the file whose code @vma contains, and set @offset to the file offset of @vma->vm_start.
 * Returns NULL for generated code. Requires the mmap lock, and does not sleep.
 */
struct file *kf_find_backing_file(struct vm_area_struct *vma, u64 *offset);

#endif
