// SPDX-License-Identifier: GPL-2.0-or-later
/* Configures malloc() and transparent huge pages for a capture. */
#include "capture/memory_tuning.h"

#include <malloc.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "base/base.h"

#define PREFAULT_SIZE (5 << 18)
#define MMAP_THRESHOLD (1 << 20)

void memory_prefault_heap(void)
{
	void *block;

	mallopt(M_TRIM_THRESHOLD, 2 * PREFAULT_SIZE);
	mallopt(M_MMAP_THRESHOLD, 2 * PREFAULT_SIZE);
	block = valloc(PREFAULT_SIZE);
	if (block)
		madvise(block, PREFAULT_SIZE, MADV_POPULATE_WRITE);
	free(block);
	mallopt(M_MMAP_THRESHOLD, MMAP_THRESHOLD);
}

void memory_disable_huge_pages(struct huge_page_setting *setting)
{
	if (setting->is_overridden)
		return;
	*setting = (struct huge_page_setting){ true, prctl(PR_GET_THP_DISABLE, 0L, 0L, 0L, 0L) };
	if (!setting->original_thp_disable)
		prctl(PR_SET_THP_DISABLE, 1L, 0L, 0L, 0L);
}

void memory_restore_huge_pages(struct huge_page_setting *setting)
{
	if (setting->is_overridden && !setting->original_thp_disable)
		prctl(PR_SET_THP_DISABLE, 0L, 0L, 0L, 0L);
	setting->is_overridden = false;
}
