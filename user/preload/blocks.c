// SPDX-License-Identifier: GPL-2.0-or-later
/* A lockless set-associative hash table of the sampled blocks that have not been freed. */
#include "preload/blocks.h"

#define MAX_WAYS 64

u8 bucket_counts[1 << BUCKET_BITS];

/* Indexed by way first, so that a table with few blocks touches few pages. */
static uintptr_t slots[MAX_WAYS][1 << BUCKET_BITS];
static size_t used_way_count;

uintptr_t *find_block(uintptr_t block)
{
	size_t way_count = __atomic_load_n(&used_way_count, __ATOMIC_RELAXED);
	size_t bucket = get_bucket(block);

	for (size_t way = 0; block && way < way_count; way++)
		if (__atomic_load_n(&slots[way][bucket], __ATOMIC_RELAXED) == block)
			return &slots[way][bucket];
	return NULL;
}

static void raise_way_count(size_t minimum)
{
	size_t count = __atomic_load_n(&used_way_count, __ATOMIC_RELAXED);

	while (count < minimum &&
	       !__atomic_compare_exchange_n(&used_way_count, &count, minimum, false,
					    __ATOMIC_RELAXED, __ATOMIC_RELAXED))
		;
}

uintptr_t *add_block(uintptr_t block)
{
	size_t bucket = get_bucket(block);

	for (size_t way = 0; way < MAX_WAYS; way++) {
		uintptr_t *slot = &slots[way][bucket], empty = 0;

		if (__atomic_compare_exchange_n(slot, &empty, block, false, __ATOMIC_ACQUIRE,
						__ATOMIC_RELAXED)) {
			__atomic_add_fetch(&bucket_counts[bucket], 1, __ATOMIC_RELAXED);
			raise_way_count(way + 1);
			return slot;
		}
	}
	return NULL;
}

void remove_block(uintptr_t *slot)
{
	size_t bucket = ((uintptr_t)slot - (uintptr_t)slots) / sizeof(*slot) % (1 << BUCKET_BITS);

	__atomic_sub_fetch(&bucket_counts[bucket], 1, __ATOMIC_RELAXED);
	__atomic_store_n(slot, 0, __ATOMIC_RELEASE);
}
