/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A hash index, with linear probing, that maps a key to an element of the caller's array. A slot
 * holds an element's hash and its array index (its id), so resizing never reads the elements.
 */
#ifndef BASE_HASH_INDEX_H
#define BASE_HASH_INDEX_H

#include "base/base.h"

#define HASH_INDEX_NOT_FOUND UINT32_MAX

struct hash_index_slot {
	u32 hash;
	u32 id; /* HASH_INDEX_NOT_FOUND if the slot is empty */
};

struct hash_index {
	struct hash_index_slot *slots;
	u32 mask; /* number of slots minus 1 */
	u32 count; /* number of used slots */
};

/* Returns whether element @id matches @key. */
typedef bool hash_index_equal_fn(const void *key, u32 id);

void hash_index_init(struct hash_index *index);
/* Like hash_index_init(), but @capacity elements, at least 1, fit without resizing. */
void hash_index_init_with_capacity(struct hash_index *index, u32 capacity);
void hash_index_deinit(struct hash_index *index);
/* Doubles the number of slots. hash_index_add() calls it when needed. */
void hash_index_grow(struct hash_index *index);

static inline u32 hash_u64(u64 key)
{
	__uint128_t product = (__uint128_t)key * 0x9e3779b97f4a7c15ULL;

	return (u32)(product >> 64) ^ (u32)(product >> 32);
}

static inline u32 hash_u64_pair(u64 a, u64 b)
{
	return hash_u64(a * 0xd6e8feb86659fd93ULL + b);
}

/*
 * Returns the id of the element that has @hash and matches @key, or HASH_INDEX_NOT_FOUND. Always
 * inlined, so that @equal is inlined too.
 */
static __always_inline u32 hash_index_find(const struct hash_index *index, u32 hash,
					   hash_index_equal_fn *equal, const void *key)
{
	for (u32 i = hash;; i++) {
		struct hash_index_slot slot = index->slots[i & index->mask];

		if (slot.id == HASH_INDEX_NOT_FOUND || (slot.hash == hash && equal(key, slot.id)))
			return slot.id;
	}
}

/* Returns the id that hash_index_find() would test first, or HASH_INDEX_NOT_FOUND. */
static inline u32 hash_index_get_first(const struct hash_index *index, u32 hash)
{
	return index->slots[hash & index->mask].id;
}

/* Inserts the element @id, without checking for a duplicate. */
static inline void hash_index_add(struct hash_index *index, u32 hash, u32 id)
{
	u32 i = hash;

	if (unlikely(++index->count > index->mask / 2))
		hash_index_grow(index);
	while (index->slots[i & index->mask].id != HASH_INDEX_NOT_FOUND)
		i++;
	index->slots[i & index->mask] = (struct hash_index_slot){ hash, id };
}

#endif
