// SPDX-License-Identifier: GPL-2.0-or-later
/* Tests the confidence intervals of `kflame overhead`, and its warning about noise. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail

#include "overhead/confidence.h"
#include "overhead/results.h"

static void test_margin_matches_students_t(void **state)
{
	struct running_stats stats = {};

	running_stats_add(&stats, 1);
	assert_true(isnan(confidence_get_margin(&stats)));
	for (int value = 2; value <= 11; value++)
		running_stats_add(&stats, value);
	/* The standard error is 1, and t for ten degrees of freedom is 2.228. */
	assert_float_equal(stats.mean, 6, 1e-6);
	assert_float_equal(confidence_get_margin(&stats), 2.228, 1e-3);
}

static void test_95_percent_of_intervals_contain_the_true_mean(void **state)
{
	unsigned short rng[3] = { 1, 2, 3 };

	for (int sample_size = 2; sample_size < 40; sample_size += 1 + sample_size / 4) {
		int covered_count = 0;

		for (int trial = 0; trial < 4000; trial++) {
			struct running_stats stats = {};

			for (int i = 0; i < sample_size; i++)
				running_stats_add(&stats,
						  1e9 + sqrt(-2 * log(erand48(rng))) *
								  cos(2 * M_PI * erand48(rng)));
			covered_count += fabs(stats.mean - 1e9) <= confidence_get_margin(&stats);
		}
		assert_in_range(covered_count, 3740, 3860);
	}
}

/*
 * Writes the results of a benchmark that measured the slowdowns @first and @second. Asserts that
 * the text and the JSON warn about noise if and only if @is_noise.
 */
static void check_noise_warning(double first, double second, bool is_noise)
{
	struct benchmark_config configs[] = { { PROFILER_NONE },
					      { PROFILER_KFLAME, "cpu-clock", "dwarf", 99 } };
	struct benchmark benchmark = { .command = (char *[]){ "true", NULL },
				       .configs = { configs, ARRAY_SIZE(configs) } };
	__cleanup_free char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	running_stats_add(&configs[1].metrics[METRIC_SLOWDOWN], first);
	running_stats_add(&configs[1].metrics[METRIC_SLOWDOWN], second);
	results_write_text(out, &benchmark);
	results_write_json(out, &benchmark);
	fclose(out);
	assert_int_equal(!!strstr(text, "the noise exceeds the effect on the slowdown"), is_noise);
	assert_non_null(strstr(text, is_noise ? "\"noise_exceeds_effect\": true" :
						"\"noise_exceeds_effect\": false"));
}

static void test_noise_that_exceeds_the_effect_is_reported(void **state)
{
	check_noise_warning(-14, -15.2, true); /* -14.6 +- 7.6 */
	check_noise_warning(1, 3, true); /* 2 +- 12.7 */
	check_noise_warning(14, 15.2, false);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_margin_matches_students_t),
		cmocka_unit_test(test_noise_that_exceeds_the_effect_is_reported),
		cmocka_unit_test(test_95_percent_of_intervals_contain_the_true_mean),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
