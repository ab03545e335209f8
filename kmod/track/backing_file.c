// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Lookup of the file behind an executable VMA.
 *
 * To reduce iTLB misses, a program may copy its text to anonymous memory, a memfd or hugetlbfs, and
 * map the copy at the original address. The VMAs that remain around the copy give its file and
 * offset.
 */
#include <linux/magic.h>
#include <linux/mm.h>

#include <uapi/kflame_unwind.h>

#include "compat/mm.h"
#include "track/backing_file.h"

/* is_file_hugepages() needs symbols that Linux 6.1 does not export. */
static bool is_on_hugetlbfs(const struct file *file)
{
	return file_inode(file)->i_sb->s_magic == HUGETLBFS_MAGIC;
}

/*
 * Return whether @vma, which may be NULL, privately maps a regular file at offsets that fit in a
 * frame. Runtimes map generated code shared, from a file that serves only as memory.
 */
static bool is_program_mapping(const struct vm_area_struct *vma)
{
	return vma && vma->vm_file && S_ISREG(file_inode(vma->vm_file)->i_mode) &&
	       !(vma->vm_flags & VM_MAYSHARE) &&
	       vma->vm_pgoff + ((vma->vm_end - vma->vm_start) >> PAGE_SHIFT) <
		       BIT_ULL(KFLAME_OFFSET_BITS - PAGE_SHIFT);
}

static bool is_mapping_of_file(const struct vm_area_struct *vma, const struct file *file)
{
	return is_program_mapping(vma) && file_inode(vma->vm_file) == file_inode(file);
}

/* Return the file offset of @address, extrapolated from the mapping of @vma. */
static s64 get_file_offset(const struct vm_area_struct *vma, unsigned long address)
{
	return (vma->vm_pgoff << PAGE_SHIFT) + address - vma->vm_start;
}

/*
 * Return the file, possibly a library, in whose linear mapping @vma fills a gap, or NULL. Sets
 * @offset to the file offset of @vma.
 */
static struct file *find_enclosing_file(struct vm_area_struct *vma, s64 *offset)
{
	struct vm_area_struct *below = vma_lookup(vma->vm_mm, vma->vm_start - 1), *above;

	if (!is_program_mapping(below))
		return NULL;
	above = vma_lookup(vma->vm_mm, vma->vm_end);
	if (!is_mapping_of_file(above, below->vm_file))
		return NULL;
	*offset = get_file_offset(below, vma->vm_start);
	/* An executable neighbor is part of the same segment. */
	if (below->vm_flags & VM_EXEC)
		return below->vm_file;
	if (above->vm_flags & VM_EXEC) {
		*offset = get_file_offset(above, vma->vm_start);
		return above->vm_file;
	}
	return *offset == get_file_offset(above, vma->vm_start) ? below->vm_file : NULL;
}

/*
 * Return the executable if @vma overlaps its text, which starts at mm->start_code, or else NULL.
 * Sets @offset to the file offset of @vma.
 */
static struct file *find_executable_file(struct vm_area_struct *vma, s64 *offset)
{
	VMA_ITERATOR(iterator, vma->vm_mm, 0);
	struct mm_struct *mm = vma->vm_mm;
	struct vm_area_struct *data_vma, *other_vma;
	unsigned long text_start = mm->start_code & PAGE_MASK;
	s64 text_offset = 0; /* correct if the text is the first segment */

	if (vma->vm_start >= mm->end_code || vma->vm_end <= mm->start_code)
		return NULL;
	data_vma = vma_lookup(mm, mm->start_data);
	if (!is_program_mapping(data_vma) || is_on_hugetlbfs(data_vma->vm_file))
		return NULL;

	for_each_vma(iterator, other_vma) {
		if (other_vma->vm_start >= mm->end_code)
			break;
		if (!is_mapping_of_file(other_vma, data_vma->vm_file))
			continue;
		text_offset = get_file_offset(other_vma, text_start);
		if (other_vma->vm_end > text_start)
			break;
		/* lld and mold start the text in the last file page of the preceding segment. */
		if (offset_in_page(mm->start_code))
			text_offset = get_file_offset(other_vma, other_vma->vm_end) - PAGE_SIZE;
	}
	*offset = text_offset + vma->vm_start - text_start;
	return data_vma->vm_file;
}

struct file *kf_find_backing_file(struct vm_area_struct *vma, u64 *offset)
{
	struct file *file = is_program_mapping(vma) ? vma->vm_file : NULL, *original;
	s64 original_offset;

	*offset = (u64)vma->vm_pgoff << PAGE_SHIFT;
	if (file && file_inode(file)->i_nlink && !is_on_hugetlbfs(file))
		return file;
	original = find_enclosing_file(vma, &original_offset) ?:
			   find_executable_file(vma, &original_offset);
	if (!original || is_mapping_of_file(vma, original) || original_offset < 0 ||
	    (original_offset + vma->vm_end - vma->vm_start) >> KFLAME_OFFSET_BITS)
		return file;
	*offset = original_offset;
	return original;
}
