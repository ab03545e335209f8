// SPDX-License-Identifier: GPL-2.0-or-later
/* Tests the parsing of --since and --until times, and of sizes. */
#include "base/time_parse.h"

#include <setjmp.h>
#include <stdarg.h>
#include <time.h>

#include <cmocka.h>

#include "base/parse.h"

#define HOUR 3600ULL
#define DAY (24 * HOUR)
/* 2025-03-30 09:00 in Berlin, where daylight saving time began at 02:00 that day. */
#define NOW 1743318000ULL
#define UNBOUNDED (UINT64_MAX / NSEC_PER_SEC)

static void test_absolute_and_relative_ranges_are_parsed(void **state)
{
	static const struct {
		const char *since, *until;
		u64 expected_since, expected_until;
	} cases[] = {
		{ "08:30", NULL, NOW - HOUR / 2, UNBOUNDED },
		{ "14:02", "14:05", NOW - 18 * HOUR + 120, NOW - 18 * HOUR + 300 },
		{ "23:50", "0:10", NOW - 8 * HOUR - 600, NOW - 8 * HOUR + 600 },
		{ NULL, "8:59:30", 0, NOW - 30 },
		{ "-10m", "now", NOW - 600, NOW },
		{ "1h30m", "2 minutes ago", NOW - 5400, NOW - 120 },
		{ "yesterday 14:00", "+5m", NOW - 18 * HOUR, NOW - 18 * HOUR + 300 },
		{ "Yesterday", "today", NOW - 32 * HOUR, NOW - 8 * HOUR },
		{ "2025-03-30T07:00:00Z", "2025-03-30 08:00 UTC", NOW, NOW + HOUR },
		{ "2025-03-30T00:00:01.5-07:00", NULL, NOW + 1, UNBOUNDED },
		{ "13:00", "2025-03-01 14:00", NOW - 29 * DAY + 5 * HOUR,
		  NOW - 29 * DAY + 6 * HOUR },
		{ "06:00Z", "@1743318000", NOW - HOUR, NOW },
	};
	struct date_range range;

	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", true);
	tzset();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_false(date_range_parse(&range, cases[i].since, cases[i].until,
					      NOW * NSEC_PER_SEC));
		assert_int_equal(range.since / NSEC_PER_SEC, cases[i].expected_since);
		assert_int_equal(range.until / NSEC_PER_SEC, cases[i].expected_until);
	}
}

static void test_invalid_times_are_rejected(void **state)
{
	static const char *const invalid_times[] = {
		"",	    "14",     "25:00",	    "14:60",	    "14:00:",
		"2 pm",	    "2:00pm", "2025-02-30", "2025-13-01",   "03/09/2025",
		"25-03-09", "-10",    "-10x",	    "-1e9s",	    "+5m",
		"@",	    "@-1",    "nowhere",    "99999999999d", "2025-03-09T"
	};
	struct date_range range;

	for (size_t i = 0; i < ARRAY_SIZE(invalid_times); i++) {
		if (!date_range_parse(&range, invalid_times[i], NULL, NOW * NSEC_PER_SEC))
			fail_msg("invalid time '%s' was accepted", invalid_times[i]);
	}
}

static void test_only_valid_sizes_are_parsed(void **state)
{
	static const char *const invalid_sizes[] = { "",    "G",  "-1G",      "1GG",
						     "1e3", "1i", "9999999T", "0.5" };
	u64 size;

	assert_false(parse_size("1.5GiB", 1, &size));
	assert_int_equal(size, 3 << 29);
	assert_false(parse_size("500 mb", 1, &size));
	assert_int_equal(size, 500 << 20);
	for (size_t i = 0; i < ARRAY_SIZE(invalid_sizes); i++)
		assert_true(parse_size(invalid_sizes[i], 1, &size));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_absolute_and_relative_ranges_are_parsed),
		cmocka_unit_test(test_invalid_times_are_rejected),
		cmocka_unit_test(test_only_valid_sizes_are_parsed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
