/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Shortcuts for lookups in the stack trie. A new stack usually shares its outer frames with the
 * previous one. A stack that recurs is cached as an array of raw frames, and a comparison with that
 * array is several times faster than the lookup.
 */
#ifndef CAPTURE_DECODE_STACK_CACHE_H
#define CAPTURE_DECODE_STACK_CACHE_H

#include "capture/decode/stack_trie.h"

/* A stack that differs from the previous one in fewer frames is looked up directly in the trie. */
#define STACK_CACHE_MIN_FRAMES 6

struct stack_cache {
	u32 *index; /* direct-mapped hash table of indexes into @copies; 0 if empty */
	unsigned int shift; /* 64 minus the base-2 logarithm of the size of @index */
	size_t nr_copies;
	ARRAY(u64) copies; /* each entry is (frame count << 32 | stack), then its raw frames */
};

/* The stack that was interned last. A zeroed struct is the empty stack. */
struct previous_stack {
	const u64 *end; /* end of its raw frames, which are borrowed */
	size_t count;
	u32 stack;
};

void stack_cache_init(struct stack_cache *cache);
void stack_cache_deinit(struct stack_cache *cache);

/* Caches @stack, which consists of @count @raw_frames. */
void stack_cache_add(struct stack_cache *cache, u32 stack, const u64 *raw_frames, size_t count);

static __always_inline u64 sum_eight_frames(const u64 *block)
{
	return block[0] + block[1] + block[2] + block[3] + block[4] + block[5] + block[6] +
	       block[7];
}

/* Returns the slot of @count @raw_frames. A weak hash suffices: a collision only causes a miss. */
static __always_inline u32 *stack_cache_get_slot(const struct stack_cache *cache,
						 const u64 *raw_frames, size_t count)
{
	u64 sum = 0;

	if (count >= 8) {
		for (const u64 *block = raw_frames; block < raw_frames + count - 8; block += 8)
			sum = 3 * sum + sum_eight_frames(block);
		sum += 5 * sum_eight_frames(raw_frames + count - 8);
	} else {
		for (size_t i = 0; i < count; i++)
			sum = 3 * sum + raw_frames[i];
	}
	return &cache->index[sum * 0x9e3779b97f4a7c15ULL >> cache->shift];
}

/* Returns the stack that consists of @count @raw_frames, or 0 if it is not cached. */
static __always_inline u32 stack_cache_find(const struct stack_cache *cache, const u64 *raw_frames,
					    size_t count)
{
	const u64 *copy = cache->copies.items + *stack_cache_get_slot(cache, raw_frames, count);

	if (*copy >> 32 != count || memcmp(copy + 1, raw_frames, count * sizeof(*raw_frames)) != 0)
		return 0;
	return (u32)*copy;
}

/* Returns how many of the @limit raw frames before @end equal those before @other_end. */
static __always_inline size_t count_shared_frames(const u64 *end, const u64 *other_end,
						  size_t limit)
{
	ptrdiff_t i = 0, last = -(ptrdiff_t)limit;

	while (i - 4 >= last && end[i - 1] == other_end[i - 1] && end[i - 2] == other_end[i - 2] &&
	       end[i - 3] == other_end[i - 3] && end[i - 4] == other_end[i - 4])
		i -= 4;
	while (i > last && end[i - 1] == other_end[i - 1])
		i--;
	return -i;
}

/* Returns @stack without its @count innermost frames. */
static __always_inline u32 remove_inner_frames(const struct profile *profile, u32 stack,
					       size_t count)
{
	const struct stack *nodes = profile->stacks.items;

	for (; count >= 2; count -= 2)
		stack = nodes[nodes[stack].parent].parent;
	return count ? nodes[stack].parent : stack;
}

/*
 * Returns the same stack as stack_trie_intern() with a base of 0. Of the @count @raw_frames, the
 * first @nr_inner, which must be fewer, vary too much to be cached. The others become @previous.
 */
static __always_inline u32 stack_cache_intern(struct stack_cache *cache, struct stack_trie *trie,
					      struct previous_stack *previous,
					      const u64 *raw_frames, size_t count, size_t nr_inner)
{
	size_t nr_outer = count - nr_inner, old_stack_count = trie->profile->stacks.count;
	size_t nr_known = count_shared_frames(raw_frames + count, previous->end,
					      MIN(nr_outer, previous->count));
	bool is_cacheable = nr_outer - nr_known >= STACK_CACHE_MIN_FRAMES;
	u32 base = is_cacheable ? stack_cache_find(cache, raw_frames + nr_inner, nr_outer) : 0;
	u32 stack;

	if (base)
		nr_known = nr_outer;
	else
		base = remove_inner_frames(trie->profile, previous->stack,
					   previous->count - nr_known);
	stack = stack_trie_intern(trie, base, raw_frames, count - nr_known);
	if (nr_known != nr_outer) {
		base = remove_inner_frames(trie->profile, stack, nr_inner);
		if (is_cacheable && base < old_stack_count)
			stack_cache_add(cache, base, raw_frames + nr_inner, nr_outer);
	}
	*previous = (struct previous_stack){ raw_frames + count, nr_outer, base };
	return stack;
}

#endif
