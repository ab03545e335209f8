/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps the recorder's page faults out of the time during which its targets run. */
#ifndef CAPTURE_MEMORY_TUNING_H
#define CAPTURE_MEMORY_TUNING_H

/* A zero-initialized struct represents a process whose huge page setting is unchanged. */
struct huge_page_setting {
	bool is_overridden;
	int original_thp_disable; /* result of PR_GET_THP_DISABLE */
};

/*
 * Makes 1.25 MiB of free heap memory resident for the next allocations, and makes malloc() grow
 * large arrays by remapping instead of copying them.
 */
void memory_prefault_heap(void);

/*
 * Disables transparent huge pages for this process, unless @setting shows that this was done. One
 * huge page fault costs as much as a thousand samples. Child processes inherit the setting.
 */
void memory_disable_huge_pages(struct huge_page_setting *setting);
/* Undoes memory_disable_huge_pages(). */
void memory_restore_huge_pages(struct huge_page_setting *setting);

#endif
