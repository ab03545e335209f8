// SPDX-License-Identifier: GPL-2.0-or-later
/* Tests the parsing of command-line options, numbers and ID lists, and number formatting. */
#include <setjmp.h>
#include <stdarg.h>

#include "base/number_format.h"
#include "base/parse.h"
#include "base/text.h"
#include "cli/cli.h"

#undef fail
#include <cmocka.h>

static const struct cli_option options[] = {
	{ 'F', "freq", "HZ", "" },
	{ 'a', NULL, NULL, "" },
	{ 'g', "graph", "[HOW]", "" },
	{ 0 },
};

/* Asserts that @command_line parses to @expected: "KEY=VALUE " per option, then each "<OPERAND>".
 */
static void assert_parse_result(bool runs_program, const char *command_line, const char *expected)
{
	const struct command command = { .name = "test",
					 .options = options,
					 .runs_program = runs_program };
	char **argv = buildargv(command_line);
	__cleanup_free char *actual = NULL;
	struct cli_arguments arguments;

	assert_int_equal(cli_parse(&arguments, &command, countargv(argv), argv), 0);
	array_for_each(setting, &arguments.settings)
		text_append(&actual, "%c=%s ", setting->key, setting->value ?: "");
	for (char **operand = arguments.operands; *operand; operand++)
		text_append(&actual, "<%s>", *operand);
	assert_string_equal(actual, expected);
	array_deinit(&arguments.settings);
	freeargv(argv);
}

static void test_options_after_the_program_name_are_operands(void **state)
{
	assert_parse_result(true, "test -aF99 ls -a -h", "a= F=99 <ls><-a><-h>");
	assert_parse_result(true, "test --freq 9 --freq=8 -- -a", "F=9 F=8 <-a>");
}

static void test_options_may_follow_a_file_operand(void **state)
{
	assert_parse_result(false, "test file -g up -a", "g=up a= <file>");
	assert_parse_result(false, "test file --graph -F -1 -g", "g= F=-1 g= <file>");
}

static void test_number_must_be_decimal_and_in_range(void **state)
{
	static const char *const invalid_inputs[] = { "",    "-1",  "+1",
						      " 1",  "1 ",  "1k",
						      "0x1", "1.0", "18446744073709551616" };
	u64 value;

	for (size_t i = 0; i < ARRAY_SIZE(invalid_inputs); i++)
		assert_int_equal(parse_number(invalid_inputs[i], 0, UINT64_MAX, &value), -1);
	assert_int_equal(parse_number("0", 1, 10, &value), -1);
	assert_int_equal(parse_number("11", 1, 10, &value), -1);
	assert_int_equal(parse_number("010", 1, 10, &value), 0);
	assert_int_equal(value, 10);
}

static void test_id_lists_are_sorted_and_merged(void **state)
{
	static const char *const invalid_inputs[] = { "",    ",",     "1,", "-1",  "1-",
						      "3-2", "1-2-3", "10", "0-10" };
	static const u32 expected[] = { 0, 1, 2, 3, 5, 9 };
	struct id_list list __cleanup(id_list_deinit) = {};

	assert_int_equal(id_list_parse(&list, "5,0-3", 9) || id_list_parse(&list, "2,9-9", 9), 0);
	assert_int_equal(list.ids.count, ARRAY_SIZE(expected));
	assert_memory_equal(list.ids.items, expected, sizeof(expected));
	assert_true(id_list_contains(&list, 5) && !id_list_contains(&list, 4));
	for (size_t i = 0; i < ARRAY_SIZE(invalid_inputs); i++)
		assert_int_equal(id_list_parse(&list, invalid_inputs[i], 9), -1);
}

static void test_numbers_are_formatted_with_separators_and_units(void **state)
{
	assert_string_equal(format_count(0).text, "0");
	assert_string_equal(format_count(999).text, "999");
	assert_string_equal(format_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
	assert_string_equal(format_grouped(1234500, 3).text, "1,234.5");
	assert_string_equal(format_decimal(5, 9).text, "0.000000005");
	assert_string_equal(format_decimal(0, 2).text, "0");
	assert_string_equal(format_duration(999).text, "999 ns");
	assert_string_equal(format_duration(1250000).text, "1.25 ms");
	assert_string_equal(format_duration(3600 * NSEC_PER_SEC).text, "3600.0 s");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_options_after_the_program_name_are_operands),
		cmocka_unit_test(test_options_may_follow_a_file_operand),
		cmocka_unit_test(test_number_must_be_decimal_and_in_range),
		cmocka_unit_test(test_id_lists_are_sorted_and_merged),
		cmocka_unit_test(test_numbers_are_formatted_with_separators_and_units),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
