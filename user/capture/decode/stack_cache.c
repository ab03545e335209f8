// SPDX-License-Identifier: GPL-2.0-or-later
/* Allocation and insertion for the stack cache, which is cleared when it is full. */
#include "capture/decode/stack_cache.h"

#define INITIAL_INDEX_BITS 11
#define MAX_INDEX_BITS 17
#define MAX_COPIES_SIZE (3U << 17) /* number of u64 elements in stack_cache.copies */

/* Replaces the index with one of 2^@bits slots. */
static void rebuild_index(struct stack_cache *cache, unsigned int bits)
{
	const u64 *copies = cache->copies.items;

	free(cache->index);
	cache->index = XCNEWVEC(u32, 1U << bits);
	cache->shift = 64 - bits;
	for (size_t i = 1; i < cache->copies.count; i += 1 + (copies[i] >> 32))
		*stack_cache_get_slot(cache, copies + i + 1, copies[i] >> 32) = i;
}

void stack_cache_init(struct stack_cache *cache)
{
	*cache = (struct stack_cache){};
	*array_push(&cache->copies) = 0;
	rebuild_index(cache, INITIAL_INDEX_BITS);
}

void stack_cache_deinit(struct stack_cache *cache)
{
	array_deinit(&cache->copies);
	free(cache->index);
}

void stack_cache_add(struct stack_cache *cache, u32 stack, const u64 *raw_frames, size_t count)
{
	unsigned int bits = 64 - cache->shift;

	if (cache->copies.count + 1 + count > MAX_COPIES_SIZE) {
		cache->copies.count = 1;
		cache->nr_copies = 0;
		rebuild_index(cache, bits);
	} else if (cache->nr_copies > (1U << bits) / 8 && bits < MAX_INDEX_BITS) {
		/* Few cached stacks may share a slot, because each eviction adds another copy. */
		array_reserve(&cache->copies, MAX_COPIES_SIZE - cache->copies.count);
		rebuild_index(cache, bits + 3);
	}
	cache->nr_copies++;
	*stack_cache_get_slot(cache, raw_frames, count) = cache->copies.count;
	*array_push(&cache->copies) = (u64)count << 32 | stack;
	array_append(&cache->copies, raw_frames, count);
}
