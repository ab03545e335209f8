/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Prefetching for a hash index, so that the cache misses of several lookups overlap. */
#ifndef BASE_HASH_PREFETCH_H
#define BASE_HASH_PREFETCH_H

#include "base/hash_index.h"

/* Prefetches the slot at which a lookup of @hash starts. */
static __always_inline void hash_index_prefetch(const struct hash_index *index, u32 hash)
{
	__builtin_prefetch(&index->slots[hash & index->mask]);
}

/*
 * Returns the id that a lookup of @hash will probably find, so that the caller can prefetch that
 * element, or 0. It reads one slot, and has no branch to mispredict.
 */
static __always_inline u32 hash_index_predict_id(const struct hash_index *index, u32 hash)
{
	struct hash_index_slot slot = index->slots[hash & index->mask];

	return slot.id & -((slot.hash == hash) & (slot.id != HASH_INDEX_NOT_FOUND));
}

#endif
