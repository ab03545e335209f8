// SPDX-License-Identifier: GPL-2.0-or-later
/* Sorting and searching of offset indexes. */
#include "base/offset_index.h"

#define DIGIT_BITS 9
#define NR_DIGITS (1U << DIGIT_BITS)
#define KEYS_PER_BUCKET 4 /* minimum average; at most twice that fill a cache line */

static void sort_by_digit(u64 *destination, const u64 *source, size_t count, unsigned int shift)
{
	size_t next_index[NR_DIGITS + 1] = {};

	for (size_t i = 0; i < count; i++)
		next_index[(source[i] >> shift) % NR_DIGITS + 1]++;
	for (size_t digit = 1; digit < NR_DIGITS; digit++)
		next_index[digit] += next_index[digit - 1];
	for (size_t i = 0; i < count; i++)
		destination[next_index[(source[i] >> shift) % NR_DIGITS]++] = source[i];
}

static bool is_sorted(const struct offset_index *index)
{
	for (size_t i = 1; i < index->keys.count; i++)
		if (offset_index_get_offset(index, i - 1) > offset_index_get_offset(index, i))
			return false;
	return true;
}

void offset_index_sort(struct offset_index *index)
{
	u64 *scratch = NULL;

	free(index->buckets);
	index->buckets = NULL;
	/*
	 * LSD radix sort. It stops once the keys are sorted, which skips high digits that are all
	 * equal.
	 */
	for (unsigned int shift = OFFSET_INDEX_VALUE_BITS; !is_sorted(index); shift += DIGIT_BITS) {
		u64 *sorted = scratch ?: XNEWVEC(u64, index->keys.capacity);

		sort_by_digit(sorted, index->keys.items, index->keys.count, shift);
		scratch = index->keys.items;
		index->keys.items = sorted;
	}
	free(scratch);
}

void offset_index_build_buckets(struct offset_index *index)
{
	size_t count = index->keys.count;
	u64 max_offset = count ? offset_index_get_offset(index, count - 1) : 0;
	unsigned int shift = 0;
	u32 *buckets;

	while (max_offset >> shift > count / KEYS_PER_BUCKET)
		shift++;
	index->bucket_shift = shift;
	index->bucket_count = (max_offset >> shift) + 1;
	free(index->buckets);
	buckets = index->buckets = XCNEWVEC(u32, index->bucket_count + 1);
	for (size_t i = 0; i < count; i++)
		buckets[(offset_index_get_offset(index, i) >> shift) + 1] = i + 1;
	for (size_t i = 1; i <= index->bucket_count; i++)
		buckets[i] = MAX(buckets[i], buckets[i - 1]);
}

size_t offset_index_upper_bound(const struct offset_index *index, u64 offset)
{
	size_t first = 0, remaining = index->keys.count;

	if (index->buckets) {
		u64 bucket = MIN(offset >> index->bucket_shift, index->bucket_count - 1);

		first = index->buckets[bucket];
		remaining = index->buckets[bucket + 1] - first;
	}
	/* The body compiles to branchless code: a branch would be mispredicted half of the time. */
	for (; remaining > 1; remaining -= remaining / 2) {
		size_t middle = first + remaining / 2;

		first = offset_index_get_offset(index, middle) <= offset ? middle : first;
	}
	return first + (remaining && offset_index_get_offset(index, first) <= offset);
}
