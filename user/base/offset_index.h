/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An index of small integer values, sorted by file offset. A zeroed index is empty. */
#ifndef BASE_OFFSET_INDEX_H
#define BASE_OFFSET_INDEX_H

#include "base/array.h"

#define OFFSET_INDEX_VALUE_BITS 28
#define OFFSET_INDEX_MAX_VALUE ((1U << OFFSET_INDEX_VALUE_BITS) - 1)
#define OFFSET_INDEX_MAX_OFFSET (~0ULL >> OFFSET_INDEX_VALUE_BITS)

struct offset_index {
	ARRAY(u64) keys; /* offset << OFFSET_INDEX_VALUE_BITS | value */
	/* Optional. Element N is the number of keys whose offset is below N << @bucket_shift. */
	u32 *buckets;
	u32 bucket_count; /* @buckets has one more element */
	u32 bucket_shift;
};

/* Appends an entry, unless @offset or @value exceeds its maximum. */
static inline void offset_index_add(struct offset_index *index, u64 offset, u64 value)
{
	if (offset <= OFFSET_INDEX_MAX_OFFSET && value <= OFFSET_INDEX_MAX_VALUE)
		*array_push(&index->keys) = offset << OFFSET_INDEX_VALUE_BITS | value;
}

static inline u64 offset_index_get_offset(const struct offset_index *index, size_t i)
{
	return index->keys.items[i] >> OFFSET_INDEX_VALUE_BITS;
}

static inline u32 offset_index_get_value(const struct offset_index *index, size_t i)
{
	return index->keys.items[i] & OFFSET_INDEX_MAX_VALUE;
}

static inline void offset_index_deinit(struct offset_index *index)
{
	array_deinit(&index->keys);
	free(index->buckets);
	*index = (struct offset_index){};
}

/* Sorts the entries by offset, in linear time. The sort is stable. */
void offset_index_sort(struct offset_index *index);

/* Builds a table that speeds up searches of the sorted @index, until offset_index_sort(). */
void offset_index_build_buckets(struct offset_index *index);

/* Returns the number of entries whose offset is at most @offset. @index must be sorted. */
size_t offset_index_upper_bound(const struct offset_index *index, u64 offset);

#endif
