// SPDX-License-Identifier: GPL-2.0-or-later
/* Maps trampolines within branch range of an object's functions, and patches the functions. */
#include <fcntl.h>
#include <sys/mman.h>

#include "preload/hook.h"

#define AREA_SIZE (MAX_OBJECT_HOOKS * TRAMPOLINE_SIZE)
#define HINT_STEP (1UL << 20)
#define MAX_HINT_COUNT 64

/*
 * Maps a copy of trampoline_area within branch range of all addresses from @low to @high, and
 * returns it, or NULL on failure. It is backed by the library's file if possible, so that the
 * recorder attributes samples in it to the library.
 */
static u8 *map_trampolines(uintptr_t low, uintptr_t high)
{
	long fd = SYSCALL(openat, AT_FDCWD, library_path, O_RDONLY | O_CLOEXEC);
	u8 *area = NULL;

	for (size_t i = 0; !area && i < MAX_HINT_COUNT && i * HINT_STEP < low; i++) {
		uintptr_t hint = i ? (low - i * HINT_STEP) & -HINT_STEP : 0;
		long address =
			SYSCALL(mmap, hint, AREA_SIZE, PROT_READ | PROT_WRITE,
				MAP_PRIVATE | (fd < 0 ? MAP_ANONYMOUS : 0), fd < 0 ? -1 : fd,
				fd < 0 ? 0 : (uintptr_t)trampoline_area - (uintptr_t)__ehdr_start);

		if (address < 0)
			break;
		if (MAX(high, (uintptr_t)address + AREA_SIZE) - MIN(low, (uintptr_t)address) <
		    max_branch_distance)
			area = (u8 *)address;
		else
			SYSCALL(munmap, address, AREA_SIZE);
	}
	if (fd >= 0)
		SYSCALL(close, fd);
	return area;
}

/*
 * Writes the branch of @hooks[@first], and those of later hooks on the same pages. Returns false if
 * the pages cannot be made writable. Other pages keep their protection, since they may hold data.
 * The code stays executable throughout, because a security policy might forbid restoring PROT_EXEC.
 */
static bool patch_pages(struct hook *hooks, size_t first, size_t count, const u8 *area,
			size_t page_size)
{
	uintptr_t start = (uintptr_t)hooks[first].patch & -page_size;
	uintptr_t end = ((uintptr_t)hooks[first].patch + branch_size + page_size - 1) & -page_size;

	if (SYSCALL(mprotect, start, end - start, PROT_READ | PROT_WRITE | PROT_EXEC))
		return false;
	for (size_t i = first; i < count; i++) {
		uintptr_t patch = (uintptr_t)hooks[i].patch;

		if (hooks[i].original && patch >= start && patch + branch_size <= end) {
			write_branch(hooks[i].patch, area + i * TRAMPOLINE_SIZE);
			hooks[i].patch = NULL;
		}
	}
	SYSCALL(mprotect, start, end - start, PROT_READ | PROT_EXEC);
	return true;
}

bool install_hooks(struct hook *hooks, size_t count, size_t page_size)
{
	uintptr_t low = UINTPTR_MAX, high = 0;
	bool any_patched = false, any_failed;
	u8 *area;

	for (size_t i = 0; i < count; i++) {
		low = MIN(low, (uintptr_t)hooks[i].code & -page_size);
		high = MAX(high, (uintptr_t)hooks[i].code);
	}
	area = map_trampolines(low, high);
	if (!area)
		return false;
	for (size_t i = 0; i < count; i++) {
		hooks[i].handler = select_handler(&hooks[i]);
		hooks[i].original = write_trampoline(area + i * TRAMPOLINE_SIZE, &hooks[i]);
	}
	__builtin___clear_cache((char *)area, (char *)area + count * TRAMPOLINE_SIZE);

	any_failed = SYSCALL(mprotect, area, AREA_SIZE, PROT_READ | PROT_EXEC);
	for (size_t i = 0; i < count; i++) {
		if (!hooks[i].original || !hooks[i].patch)
			continue;
		any_failed = any_failed || !patch_pages(hooks, i, count, area, page_size);
		if (any_failed)
			hooks[i].original = NULL;
		else
			any_patched = true;
	}
	if (!any_patched)
		SYSCALL(munmap, area, AREA_SIZE);
	return any_patched || !any_failed;
}
