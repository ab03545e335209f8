// SPDX-License-Identifier: GPL-2.0-or-later
/* `kflame diff`: compares two profiles, as a table, folded stacks or a flame graph. */
#include <fnmatch.h>

#include "cli/flame_options.h"
#include "cli/option_rules.h"
#include "views/html/html_report.h"

enum {
	KEY_FOLDED = FIRST_KEY_AFTER_FLAME,
	KEY_SVG,
	KEY_JSON,
	KEY_PER_SECOND,
	KEY_EXACT_NAMES,
	KEY_FAIL_ABOVE,
};

static const struct cli_option options[] = {
	{ KEY_SVG, "svg", NULL, "draw a differential flame graph (default with -o FILE.svg)" },
	{ KEY_FOLDED, "folded", NULL, "print folded stacks with their before and after weights" },
	{ KEY_JSON, "json", NULL, "print the comparison table as JSON" },
	{ KEY_PER_SECOND, "per-second", NULL,
	  "divide the weights of each profile by its duration" },
	{ 'n', "shares", NULL, "compare percentages of each profile's total instead of weights" },
	{ 'n', "normalize", NULL, NULL },
	{ KEY_SAMPLES, "samples", NULL,
	  "compare sample counts, and treat folded weights as sample counts" },
	{ KEY_EXACT_NAMES, "exact-names", NULL,
	  "keep offsets and compiler suffixes in function names" },
	{ 's', "strip-hex", NULL,
	  "strip offsets and compiler suffixes from function names (default)" },
	{ KEY_FAIL_ABOVE, "fail-above", "PERCENT",
	  "exit with 1 if the total or a function grew by more than PERCENT" },
	FLAME_GRAPH_OPTIONS,
	{ 0 },
};

struct diff_settings {
	struct diff_options diff;
	diff_write_fn *write;
	double max_growth_percent; /* value of --fail-above, or negative for no limit */
	bool growth_exceeded;
};

static int set_option(void *context, int key, const char *value)
{
	struct diff_settings *settings = context;

	switch (key) {
	case KEY_SVG:
		settings->write = diff_write_flame;
		return 0;
	case KEY_FOLDED:
		settings->write = diff_write_folded;
		return 0;
	case KEY_JSON:
		settings->write = diff_write_json;
		return 0;
	case KEY_PER_SECOND:
	case 'n':
		settings->diff.scale = key == 'n' ? SCALE_SHARE : SCALE_PER_SECOND;
		return 0;
	case KEY_EXACT_NAMES:
	case 's':
		settings->diff.exact_names = key != 's';
		return 0;
	case KEY_FAIL_ABOVE:
		return parse_percent(value, 0, 1e9, &settings->max_growth_percent);
	default:
		return set_flame_option(&settings->diff.flame, key, value);
	}
}

/*
 * Fails if both sides of @diff are empty, or one is and the change is not significant. A result of
 * "unchanged" would hide a mistyped filter or a failed recording.
 */
static int check_sides_have_samples(const struct diff *diff)
{
	bool has_before = diff->weights.items[0].total[BEFORE].weight;
	bool has_after = diff->weights.items[0].total[AFTER].weight;

	if (!has_before && !has_after)
		return fail("cannot compare: no sample of either profile is selected");
	if (has_before != has_after && !diff->total_change.is_significant)
		return fail(
			"cannot compare: no sample of the %s profile is selected, and too few of the other",
			has_before ? "second" : "first");
	return 0;
}

static int write_comparison(FILE *out, const struct selection *before,
			    const struct selection *after, void *context)
{
	struct diff_settings *settings = context;
	struct diff diff __cleanup(diff_deinit);

	if (diff_init(&diff, before, after, &settings->diff) || check_sides_have_samples(&diff) ||
	    settings->write(out, &diff))
		return -1;
	settings->growth_exceeded = settings->max_growth_percent >= 0 &&
				    diff_report_growth(&diff, settings->max_growth_percent);
	return 0;
}

/*
 * Fails if a flame graph option is used with text output, and warns about options that have no
 * effect. @write is the writer that the output's file name selects.
 */
static int check_graph_options(const struct cli_arguments *arguments, diff_write_fn *write)
{
	bool is_text = write == diff_write_table || cli_find_setting(arguments, KEY_JSON) ||
		       cli_find_setting(arguments, KEY_FOLDED);

	if (cli_find_setting(arguments, KEY_SVG))
		return 0;
	array_for_each(setting, &arguments->settings) {
		if (is_text && setting->key >= KEY_TITLE && setting->key < FIRST_KEY_AFTER_FLAME &&
		    setting->key != KEY_REVERSE)
			return fail("--%s requires a graph: add --svg, or -o FILE.svg or FILE.html",
				    setting->option->name);
	}
	if (is_text && cli_find_setting(arguments, KEY_REVERSE) &&
	    !cli_find_setting(arguments, KEY_FOLDED))
		print_notice(
			"--reverse applies only to a graph or --folded, and has no effect on the table");
	if (write == html_report_write_diff && !is_text)
		option_rules_warn_svg_only(arguments);
	return 0;
}

/*
 * Fails if -s is used with an operand that is a perf sort key and not a file. In perf, -s requires
 * sort keys, which this command would otherwise open as an input.
 */
static int check_sort_operand(const struct cli_arguments *arguments)
{
	const struct cli_setting *setting = cli_find_setting(arguments, 's');

	for (char **operand = arguments->operands; setting && setting->is_short && *operand;
	     operand++) {
		if (!fnmatch("@(pid|comm|dso|symbol|sym|parent|cpu|srcline)?(,*)", *operand,
			     FNM_EXTMATCH) &&
		    access(*operand, F_OK))
			return fail(
				"-s %s is perf's --sort, which kflame diff does not have: rows are functions",
				*operand);
	}
	return 0;
}

static int run_diff(const struct cli_arguments *arguments)
{
	struct view view = { set_option, .write_diff = write_comparison, .first_event_only = true };
	struct diff_settings settings = { .diff.flame = flame_defaults,
					  .write = diff_write_table,
					  .max_growth_percent = -1 };
	const char *output_path = cli_get_value(arguments, 'o') ?: "";

	if (is_html_path(output_path))
		settings.write = html_report_write_diff;
	else if (!strcmp(strrchr(output_path, '.') ?: "", ".svg"))
		settings.write = diff_write_flame;
	if (check_sort_operand(arguments) || check_graph_options(arguments, settings.write))
		return cli_report_usage_error(arguments->command);
	view.redacts_arguments =
		settings.write != diff_write_table || cli_find_setting(arguments, KEY_SVG);
	return run_report_command(arguments, &view, &settings) ?:
		       settings.growth_exceeded		       ? EXIT_FAILURE :
								 EXIT_SUCCESS;
}

const struct command diff_command = {
	.name = "diff",
	.summary = "Compare two profiles, and show which changes exceed sampling noise",
	.operands = "BEFORE AFTER",
	.options = options,
	.shared_options = input_filter_options,
	.perf_only_options =
		"-b --baseline-only --compute -p --period -F --formula --order --sort --stream",
	.run = run_diff,
};
