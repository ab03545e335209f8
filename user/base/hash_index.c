// SPDX-License-Identifier: GPL-2.0-or-later
/* Allocation and resizing of hash indexes. */
#include "base/hash_index.h"

#define DEFAULT_CAPACITY 31

static struct hash_index_slot *alloc_empty_slots(size_t count)
{
	size_t size = count * sizeof(struct hash_index_slot);

	return memset(xmalloc(size), 0xff, size);
}

void hash_index_init_with_capacity(struct hash_index *index, u32 capacity)
{
	u32 slot_count = 4U << (31 - __builtin_clz(capacity));

	*index = (struct hash_index){ alloc_empty_slots(slot_count), slot_count - 1 };
}

void hash_index_init(struct hash_index *index)
{
	hash_index_init_with_capacity(index, DEFAULT_CAPACITY);
}

void hash_index_deinit(struct hash_index *index)
{
	free(index->slots);
	index->slots = NULL;
}

void hash_index_grow(struct hash_index *index)
{
	size_t old_slot_count = (size_t)index->mask + 1, mask = 2 * old_slot_count - 1;
	struct hash_index_slot *slots = alloc_empty_slots(2 * old_slot_count);

	for (struct hash_index_slot *old = index->slots; old < index->slots + old_slot_count;
	     old++) {
		size_t i = old->hash & mask;

		if (old->id == HASH_INDEX_NOT_FOUND)
			continue;
		while (slots[i].id != HASH_INDEX_NOT_FOUND)
			i = (i + 1) & mask;
		slots[i] = *old;
	}
	free(index->slots);
	index->slots = slots;
	index->mask = mask;
}
