// SPDX-License-Identifier: GPL-2.0-or-later
/* Seeded property tests of the stack trie and its cache, and of the varints that store stacks. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/cursor.h"
#include "capture/decode/stack_cache.h"

#define MAX_DEPTH 64
#define POOL_SIZE 12000 /* enough recurring stacks to fill the cache */
#define SAMPLE_COUNT 100000

struct raw_stack {
	u64 frames[MAX_DEPTH]; /* the last @count are used, innermost first */
	size_t count;
};

static u32 get_random_below(u32 limit)
{
	static unsigned short state[3] = { 1, 2, 3 };

	return nrand48(state) % limit;
}

/* Returns a stack that shares a random number of outer frames with @other. */
static struct raw_stack make_related_stack(const struct raw_stack *other)
{
	struct raw_stack stack = *other;

	stack.count = 2 + get_random_below(MAX_DEPTH - 1);
	for (size_t depth = get_random_below(other->count + 1); depth < stack.count; depth++)
		stack.frames[MAX_DEPTH - 1 - depth] = KFLAME_FRAME_SYNTHETIC | get_random_below(3) |
						      get_random_below(2) * get_random_below(9000);
	return stack;
}

static void assert_stack_has_frames(const struct stack_trie *trie, u32 stack, const u64 *raw_frames,
				    size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct stack *node = &trie->profile->stacks.items[stack];

		assert_true(stack &&
			    trie->resolver->raw_frames.items[node->frame] == raw_frames[i]);
		stack = node->parent;
	}
	assert_int_equal(stack, 0);
}

static void test_each_stack_is_interned_once_and_intact(void **state)
{
	__cleanup_free struct raw_stack *pool = XCNEWVEC(struct raw_stack, POOL_SIZE);
	struct previous_stack previous = {};
	struct frame_resolver resolver;
	struct stack_cache cache;
	struct stack_trie trie;
	struct profile profile;
	size_t index = 0, hit_count = 0;

	profile_init(&profile);
	resolver_init(&resolver, &profile, NULL, NULL);
	stack_trie_init(&trie, &resolver);
	stack_cache_init(&cache);
	for (size_t i = 0; i < POOL_SIZE; i++)
		pool[i] = make_related_stack(&pool[i - !!i]);
	for (size_t i = 0; i < SAMPLE_COUNT; i++) {
		const u64 *frames;
		size_t count, nr_inner;
		u32 stack;

		index = get_random_below(2) ? get_random_below(POOL_SIZE) : (index + 1) % POOL_SIZE;
		count = pool[index].count;
		frames = pool[index].frames + MAX_DEPTH - count;
		nr_inner = 1 + index % MIN(count - 1, 3);
		hit_count += !!stack_cache_find(&cache, frames + nr_inner, count - nr_inner);
		stack = stack_cache_intern(&cache, &trie, &previous, frames, count, nr_inner);
		assert_stack_has_frames(&trie, stack, frames, count);
		assert_int_equal(stack, stack_trie_intern(&trie, 0, frames, count));
	}
	assert_true(hit_count > SAMPLE_COUNT / 4);
	stack_cache_deinit(&cache);
	stack_trie_deinit(&trie);
	resolver_deinit(&resolver);
	profile_deinit(&profile);
}

static void test_varints_of_every_length_round_trip(void **state)
{
	for (int bits = 0; bits < 64; bits++) {
		for (u64 value = (1ULL << bits) - 1; value <= (1ULL << bits) + 1; value++) {
			u8 buffer[ULEB_MAX_SIZE];
			size_t size = encode_uleb(buffer, value) - buffer;
			struct cursor cursor = { buffer, buffer + size };

			assert_int_equal(size, howmany(64 - __builtin_clzll(value | 1), 7));
			assert_int_equal(cursor_read_uleb(&cursor), value);
			assert_false(cursor.failed || cursor_get_remaining(&cursor));
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_stack_is_interned_once_and_intact),
		cmocka_unit_test(test_varints_of_every_length_round_trip),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
