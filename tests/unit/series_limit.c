// SPDX-License-Identifier: GPL-2.0-or-later
/* Tests the limit on the number of Pyroscope series, on generated profiles. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>
#undef fail

#include "daemon/push/series_limit.h"

#define INTERVAL_NS (15 * NSEC_PER_SEC)
#define SERVER_TIMEOUT_NS (NSEC_PER_SEC * 60 * 11)

static void add_sample(struct profile *profile, const char *comm, const char *cgroup, u64 weight)
{
	*array_push(&profile->samples) =
		(struct sample){ .weight = weight, .thread = profile->threads.count };
	*array_push(&profile->threads) =
		(struct thread){ .comm = strtab_intern(&profile->strings, comm),
				 .cgroup = strtab_intern(&profile->strings, cgroup) };
}

/*
 * Adds a sample of weight 10 in each of @count cgroups, which are numbered from @first. Their
 * threads cycle through @comm_count names.
 */
static void add_containers(struct profile *profile, unsigned int first, unsigned int count,
			   unsigned int comm_count)
{
	for (unsigned int i = first; i < first + count; i++) {
		__cleanup_free char *comm = xasprintf("app%u", i % comm_count);
		__cleanup_free char *cgroup = xasprintf("/pod%u", i);

		add_sample(profile, comm, cgroup, 10);
	}
}

/* Returns the weight of the samples with @comm and @cgroup, where NULL matches any. */
static u64 get_weight(const struct profile *profile, const char *comm, const char *cgroup)
{
	u64 weight = 0;

	array_for_each(sample, &profile->samples) {
		const struct thread *thread = &profile->threads.items[sample->thread];

		if ((!comm || !strcmp(comm, profile_get_string(profile, thread->comm))) &&
		    (!cgroup || !strcmp(cgroup, profile_get_string(profile, thread->cgroup))))
			weight += sample->weight;
	}
	return weight;
}

static void test_per_cpu_threads_share_a_label(void **state)
{
	static const char *const comms[] = { "kworker/3:1", "kworker/u8:2", "kworker/R-mm_pe",
					     "ksoftirqd/0", "ksoftirqd/17", "jbd2/sda1-8",
					     "irq/45-eth0" };
	struct series_limit limit __cleanup(series_limit_deinit);
	struct profile profile __cleanup(profile_deinit);

	series_limit_init(&limit, SERIES_DEFAULT_LIMIT);
	profile_init(&profile);
	for (size_t i = 0; i < ARRAY_SIZE(comms); i++)
		add_sample(&profile, comms[i], "/", 1);
	assert_false(series_limit_apply(&limit, &profile));
	assert_int_equal(get_weight(&profile, "kworker", "/"), 3);
	assert_int_equal(get_weight(&profile, "ksoftirqd", "/"), 2);
	assert_int_equal(get_weight(&profile, "irq/eth0", "/"), 1);
	assert_int_equal(get_weight(&profile, "jbd2/sda1-8", "/"), 1);
}

/*
 * Simulates an hour in which containers start and exit, and asserts that the active series, counted
 * as the server does, never exceed @max_series.
 */
static void check_container_churn(size_t max_series)
{
	struct series_limit limit __cleanup(series_limit_deinit);
	struct strtab label_sets __cleanup(strtab_deinit);
	ARRAY(u64) expiry_times = {};

	series_limit_init(&limit, max_series);
	strtab_init(&label_sets);
	for (unsigned int step = 0; step < 240; step++) {
		struct profile profile __cleanup(profile_deinit);
		size_t active_count = 0;

		profile_init(&profile);
		profile.end_time = step * INTERVAL_NS;
		add_containers(&profile, 40 * step, step % 3 ? 400 : 50, 1000);
		series_limit_apply(&limit, &profile);
		assert_int_equal(get_weight(&profile, NULL, NULL), step % 3 ? 4000 : 500);
		array_for_each(sample, &profile.samples) {
			const struct thread *thread = &profile.threads.items[sample->thread];
			__cleanup_free char *labels =
				xasprintf("%s %s", profile_get_string(&profile, thread->comm),
					  profile_get_string(&profile, thread->cgroup));
			u32 index = strtab_intern(&label_sets, labels);

			while (expiry_times.count <= index)
				*array_push(&expiry_times) = 0;
			expiry_times.items[index] = profile.end_time + SERVER_TIMEOUT_NS;
		}
		array_for_each(time, &expiry_times)
			active_count += *time > profile.end_time;
		assert_in_range(2 * active_count, 2, max_series);
	}
	array_deinit(&expiry_times);
}

static void test_active_series_stay_within_the_limit(void **state)
{
	check_container_churn(SERIES_MIN_LIMIT);
	check_container_churn(21);
	check_container_churn(SERIES_DEFAULT_LIMIT);
}

static void test_heavy_label_set_is_kept_at_the_limit(void **state)
{
	struct series_limit limit __cleanup(series_limit_deinit);

	series_limit_init(&limit, SERIES_DEFAULT_LIMIT);
	for (unsigned int step = 0; step < 2; step++) {
		struct profile profile __cleanup(profile_deinit);

		profile_init(&profile);
		profile.end_time = step * INTERVAL_NS;
		add_containers(&profile, 0, 1000, 10);
		add_sample(&profile, "database", "/new", 500ULL * step);
		assert_true(series_limit_apply(&limit, &profile));
		assert_int_equal(get_weight(&profile, "database", "/new"), 500 * step);
		assert_int_equal(get_weight(&profile, "app0", "/pod0"), 10);
		assert_int_equal(get_weight(&profile, "app7", NULL), 1000);
	}
}

static void test_expired_label_sets_are_replaced(void **state)
{
	struct series_limit limit __cleanup(series_limit_deinit);

	series_limit_init(&limit, SERIES_DEFAULT_LIMIT);
	for (unsigned int step = 0; step < 3; step++) {
		struct profile profile __cleanup(profile_deinit);

		profile_init(&profile);
		profile.end_time = step * SERIES_TIMEOUT_NS;
		add_containers(&profile, 120 * step, 120, 10);
		assert_false(series_limit_apply(&limit, &profile));
		assert_int_equal(get_weight(&profile, NULL, SERIES_OTHER_LABEL), 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_per_cpu_threads_share_a_label),
		cmocka_unit_test(test_active_series_stay_within_the_limit),
		cmocka_unit_test(test_heavy_label_set_is_kept_at_the_limit),
		cmocka_unit_test(test_expired_label_sets_are_replaced),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
