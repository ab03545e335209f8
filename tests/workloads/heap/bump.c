// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * An allocator whose functions call each other, and a scenario in the same translation unit. The
 * compiler keeps values in caller-saved registers across those calls, or with INLINE inlines them.
 */
#include <string.h>

#include "allocation_counts.h"

#ifdef INLINE
#define ALLOCATOR __attribute__((always_inline)) inline
#else
#define ALLOCATOR __attribute__((noinline))
#endif

static _Alignas(16) char arena[1 << 22];
static size_t used_bytes, free_count;
static void *volatile reusable_block;

ALLOCATOR void *malloc(size_t size)
{
	void *block = arena + used_bytes;

	if (size > sizeof(arena) / 2 - used_bytes)
		return NULL;
	used_bytes += (size + 31) & -16UL;
	return block;
}

ALLOCATOR void free(void *block)
{
	free_count += !!block;
}

ALLOCATOR void *calloc(size_t count, size_t size)
{
	return reusable_block ?: malloc(count * size);
}

ALLOCATOR void *realloc(void *old_block, size_t size)
{
	void *block = malloc(size);

	if (block && old_block) {
		memmove(block, old_block, size);
		free(old_block);
	}
	return block;
}

static volatile size_t iteration_count = 50;

SCENARIO use_bump_allocator(void)
{
	size_t first_free = free_count, count = iteration_count, sum = 0;

	for (size_t i = 0; i < count; i++) {
		count_held(malloc(100 + i), 100 + i);
		free(count_freed(malloc(200), 200));
		free(count_freed(realloc(count_freed(calloc(3, 10), 30), 90), 90));
		sum += i;
	}
	if (sum != count * (count - 1) / 2 || free_count - first_free != 3 * count)
		abort();
}

/* Makes calloc() return a block twice, as if an unknown function had freed it. */
SCENARIO reuse_without_free(void)
{
	reusable_block = count_freed(calloc(1, 500), 500);
	count_freed(calloc(1, 500), 500);
	reusable_block = NULL;
}

int main(int argc, char **argv)
{
	RUN(use_bump_allocator);
	if (argc > 1)
		RUN(reuse_without_free);
	return 0;
}
