// SPDX-License-Identifier: GPL-2.0-or-later
/* Distinguishing RAM from device memory in a user address space. */
#include <linux/mm.h>
#include <linux/sched/mm.h>

#include "compat/mm.h"
#include "unwind/user_page.h"

/*
 * Return whether the current task's page tables map @address to RAM. Like GUP-fast, this requires
 * disabled interrupts. It takes no reference to the page, because dropping the last one would free
 * the page in an arbitrary context.
 */
static bool is_mapped_to_ram(unsigned long address)
{
	pgd_t *pgd_entry = pgd_offset(current->mm, address), pgd = READ_ONCE(*pgd_entry);
	p4d_t *p4d_entry, p4d;
	pud_t *pud_entry, pud;
	pmd_t pmd;
	pte_t pte;

	if (pgd_none(pgd))
		return false;
	p4d_entry = p4d_offset_lockless(pgd_entry, pgd, address);
	p4d = READ_ONCE(*p4d_entry);
	if (!p4d_present(p4d))
		return false;
	pud_entry = pud_offset_lockless(p4d_entry, p4d, address);
	pud = READ_ONCE(*pud_entry);
	if (!pud_present(pud) || pud_leaf(pud))
		return pud_present(pud) && pfn_valid(pud_pfn(pud));
	pmd = READ_ONCE(*pmd_offset_lockless(pud_entry, pud, address));
	if (!pmd_present(pmd) || pmd_leaf(pmd))
		return pmd_present(pmd) && pfn_valid(pmd_pfn(pmd));
	pte = READ_ONCE(*pte_offset_kernel(&pmd, address));
	return pte_present(pte) && !pte_special(pte);
}

static bool is_in_ram_vma(struct task_struct *task, unsigned long address)
{
	struct mm_struct *mm = get_task_mm(task);
	struct vm_area_struct *vma;
	bool is_ram = false;

	if (!mm)
		return false;
	if (!mmap_read_lock_killable(mm)) {
		vma = find_vma(mm, address);
		is_ram = vma && (vma->vm_flags & (VM_READ | VM_IO | VM_PFNMAP)) == VM_READ;
		mmap_read_unlock(mm);
	}
	kf_mmput_async(mm);
	return is_ram;
}

bool kf_user_page_is_ram(struct task_struct *task, unsigned long address)
{
	unsigned long flags;
	bool is_ram;

	if (address >= TASK_SIZE_MAX)
		return false;
	if (task != current)
		return is_in_ram_vma(task, address);
	local_irq_save(flags);
	is_ram = is_mapped_to_ram(address);
	local_irq_restore(flags);
	return is_ram;
}
