// SPDX-License-Identifier: GPL-2.0-or-later
/* Tests the decay of a live profile's samples and totals, and its garbage collection. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "profile/decay.h"

#define STACK_DEPTH 3
#define SAMPLES_PER_STEP 4000

struct fixture {
	struct profile profile;
	struct decay decay;
	u64 last_time; /* timestamp of the last sample; each sample adds 1 */
};

static int set_up_fixture(void **state)
{
	struct fixture *fixture = XCNEW(struct fixture);

	profile_init(&fixture->profile);
	*array_push(&fixture->profile.objects) = (struct object){};
	*array_push(&fixture->profile.events) = (struct event){};
	decay_reset(&fixture->decay, &fixture->profile);
	*state = fixture;
	return 0;
}

static int tear_down_fixture(void **state)
{
	struct fixture *fixture = *state;

	decay_deinit(&fixture->decay);
	profile_deinit(&fixture->profile);
	free(fixture);
	return 0;
}

/*
 * Adds SAMPLES_PER_STEP samples in @context. Each has a new thread, frames and stacks, and its
 * timestamp is also its TID and the offset of its frames.
 */
static void add_samples(struct fixture *fixture, enum context context)
{
	struct profile *profile = &fixture->profile;

	for (int i = 0; i < SAMPLES_PER_STEP; i++) {
		struct sample sample = { .time = ++fixture->last_time,
					 .weight = 1,
					 .context = context };

		sample.thread = profile->threads.count;
		*array_push(&profile->threads) = (struct thread){ .tid = sample.time };
		for (int depth = 0; depth < STACK_DEPTH; depth++) {
			*array_push(&profile->stacks) =
				(struct stack){ sample.stack, profile->frames.count };
			*array_push(&profile->frames) =
				(struct frame){ .offset = sample.time, .start = depth };
			sample.stack = profile->stacks.count - 1;
		}
		decay_add_samples(&fixture->decay, &sample, 1);
	}
	profile->end_time = fixture->last_time;
}

static void run_decay_step(struct fixture *fixture, double decay_percent)
{
	add_samples(fixture, CONTEXT_USER);
	decay_step(&fixture->decay, &fixture->profile, &(struct filter){}, decay_percent);
}

static void test_samples_decay_at_the_requested_rate(void **state)
{
	struct fixture *fixture = *state;
	u64 count_by_step[3] = {};

	for (size_t i = 0; i < ARRAY_SIZE(count_by_step); i++)
		run_decay_step(fixture, 50);
	array_for_each(sample, &fixture->profile.samples)
		count_by_step[(sample->time - 1) / SAMPLES_PER_STEP]++;
	assert_in_range(count_by_step[0], 850, 1150);
	assert_in_range(count_by_step[1], 1800, 2200);
	assert_int_equal(count_by_step[2], SAMPLES_PER_STEP);

	run_decay_step(fixture, 100);
	decay_update_totals(&fixture->decay, &fixture->profile);
	assert_int_equal(fixture->profile.samples.count, SAMPLES_PER_STEP);
	assert_int_equal(profile_get_duration(&fixture->profile), SAMPLES_PER_STEP);
}

static void test_lost_counts_decay_and_accumulate(void **state)
{
	struct fixture *fixture = *state;
	struct event *event = fixture->profile.events.items;

	event->nr_lost = 800;
	run_decay_step(fixture, 50);
	event->nr_lost = 900;
	add_samples(fixture, CONTEXT_USER);
	decay_discard_new_samples(&fixture->decay, &fixture->profile);
	assert_int_equal(fixture->profile.samples.count, SAMPLES_PER_STEP);

	event->nr_lost = 907;
	add_samples(fixture, CONTEXT_IDLE);
	decay_step(&fixture->decay, &fixture->profile, &(struct filter){}, 50);
	decay_update_totals(&fixture->decay, &fixture->profile);
	assert_int_equal(event->nr_lost, 407);
	assert_in_range(fixture->profile.samples.count, 1800, 2200);
	assert_int_equal(event->nr_triggered, fixture->profile.samples.count + event->nr_lost);
}

static void test_filtered_out_samples_are_counted(void **state)
{
	struct fixture *fixture = *state;
	struct event *event = fixture->profile.events.items;

	add_samples(fixture, CONTEXT_IDLE);
	event->nr_triggered = 2ULL * SAMPLES_PER_STEP;
	run_decay_step(fixture, 50);
	decay_update_totals(&fixture->decay, &fixture->profile);
	assert_int_equal(event->nr_triggered, SAMPLES_PER_STEP);
	assert_int_equal(event->nr_filtered_out, SAMPLES_PER_STEP);
}

/* Runs decay steps at times 900 and 1000. The second adds a system call from time 100 to 950. */
static void run_steps_with_long_syscall(struct fixture *fixture, double decay_percent)
{
	struct profile *profile = &fixture->profile;

	profile->events.items[0].name = strtab_intern(&profile->strings, "syscalls");
	*array_push(&profile->threads) = (struct thread){};
	profile->end_time = 900;
	decay_step(&fixture->decay, profile, &(struct filter){}, decay_percent);
	decay_add_samples(&fixture->decay, &(struct sample){ .time = 950, .weight = 850 }, 1);
	profile->end_time = 1000;
	decay_step(&fixture->decay, profile, &(struct filter){}, decay_percent);
	decay_update_totals(&fixture->decay, profile);
	assert_int_equal(profile->samples.count, 1);
}

static void test_full_decay_clips_intervals_to_the_last_step(void **state)
{
	struct fixture *fixture = *state;

	run_steps_with_long_syscall(fixture, 100);
	assert_int_equal(fixture->profile.samples.items[0].weight, 50);
	assert_int_equal(profile_get_duration(&fixture->profile), 100);
}

static void test_partial_decay_extends_the_window_to_its_intervals(void **state)
{
	struct fixture *fixture = *state;

	run_steps_with_long_syscall(fixture, 50);
	assert_int_equal(fixture->profile.samples.items[0].weight, 850);
	assert_int_equal(profile_get_duration(&fixture->profile), 900);
}

/* Asserts that @sample still refers to the thread and frames that add_samples() gave it. */
static void check_sample(const struct profile *profile, const struct sample *sample)
{
	u32 stack = sample->stack;

	assert_int_equal(profile->threads.items[sample->thread].tid, sample->time);
	for (int depth = STACK_DEPTH - 1; depth >= 0; depth--) {
		const struct frame *frame =
			&profile->frames.items[profile->stacks.items[stack].frame];

		assert_int_equal(frame->offset, sample->time);
		assert_int_equal(frame->start, depth);
		stack = profile->stacks.items[stack].parent;
	}
	assert_int_equal(stack, 0);
}

static void test_collection_keeps_only_referenced_rows(void **state)
{
	struct fixture *fixture = *state;
	struct profile *profile = &fixture->profile;
	int collection_count = 0;

	for (int i = 0; i < 40; i++) {
		run_decay_step(fixture, 50);
		if (!decay_needs_collection(&fixture->decay, profile))
			continue;
		decay_collect_garbage(&fixture->decay, profile);
		collection_count++;
		assert_int_equal(profile->threads.count, profile->samples.count);
		assert_int_equal(profile->frames.count, STACK_DEPTH * profile->samples.count);
		assert_int_equal(profile->stacks.count, profile->frames.count + 1);
		array_for_each(sample, &profile->samples)
			check_sample(profile, sample);
	}
	assert_in_range(collection_count, 5, 15);
}

#define FIXTURE_TEST(name) cmocka_unit_test_setup_teardown(name, set_up_fixture, tear_down_fixture)

int main(void)
{
	const struct CMUnitTest tests[] = {
		FIXTURE_TEST(test_samples_decay_at_the_requested_rate),
		FIXTURE_TEST(test_lost_counts_decay_and_accumulate),
		FIXTURE_TEST(test_filtered_out_samples_are_counted),
		FIXTURE_TEST(test_full_decay_clips_intervals_to_the_last_step),
		FIXTURE_TEST(test_partial_decay_extends_the_window_to_its_intervals),
		FIXTURE_TEST(test_collection_keeps_only_referenced_rows),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
