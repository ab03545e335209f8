// SPDX-License-Identifier: GPL-2.0-or-later
/* Tests searches of an offset index, with and without buckets, against a linear scan. */
#include <setjmp.h>
#include <stdarg.h>

#include "base/offset_index.h"

#include <cmocka.h>

static void assert_upper_bound(const struct offset_index *index, u64 offset)
{
	size_t expected = 0;

	for (size_t i = 0; i < index->keys.count; i++)
		expected += offset_index_get_offset(index, i) <= offset;
	assert_int_equal(offset_index_upper_bound(index, offset), expected);
}

static void assert_all_upper_bounds(const struct offset_index *index)
{
	assert_upper_bound(index, 0);
	assert_upper_bound(index, UINT64_MAX);
	for (size_t i = 0; i < index->keys.count; i++) {
		for (int delta = -1; delta <= 1; delta++)
			assert_upper_bound(index, offset_index_get_offset(index, i) + delta);
	}
}

static void test_search_matches_a_linear_scan(void **state)
{
	static const u64 limits[] = { 1, 7, 1000, 1 << 24, OFFSET_INDEX_MAX_OFFSET };

	for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
		struct offset_index index __cleanup(offset_index_deinit) = {};

		offset_index_build_buckets(&index);
		assert_all_upper_bounds(&index);
		for (u32 value = 0; value < 100; value++) {
			/* The shift clusters the offsets, so that some buckets are empty. */
			offset_index_add(&index, ((u64)random() << 8) % limits[i] >> value % 16,
					 value);
			offset_index_sort(&index);
			assert_all_upper_bounds(&index);
			offset_index_build_buckets(&index);
			assert_all_upper_bounds(&index);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_search_matches_a_linear_scan),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
