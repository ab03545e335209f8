// SPDX-License-Identifier: GPL-2.0-or-later
/* `kflame flame`: writes a flame graph as SVG, or an HTML report. */
#include "cli/flame_options.h"
#include "cli/option_rules.h"
#include "views/diff/diff.h"
#include "views/html/html_report.h"

static const struct cli_option options[] = {
	FLAME_GRAPH_OPTIONS,
	{ KEY_FLAMECHART, "flamechart", NULL,
	  "draw a flame chart: sort by time, and merge only adjacent stacks" },
	{ KEY_COLORS, "colors", "PALETTE",
	  "use PALETTE, such as hot, mem, java or red (default: by frame type)" },
	{ KEY_COLORS, "color", "PALETTE", NULL },
	{ KEY_HASH, "hash", NULL, "derive each frame's shade from its name (default)" },
	{ KEY_RANDOM, "random", NULL,
	  "derive each frame's shade from its position instead of its name" },
	{ KEY_CP, "cp", NULL, "keep colors consistent across graphs by using ./palette.map" },
	{ KEY_TOTAL, "total", "WEIGHT",
	  "scale the graph so that its full width represents WEIGHT" },
	{ KEY_FACTOR, "factor", "NUMBER", "multiply the displayed weights by NUMBER (default: 1)" },
	{ KEY_ENCODING, "encoding", "NAME",
	  "use the encoding NAME for frame names and the SVG (default: UTF-8)" },
	{ OPTION_SAMPLES },
	{ OPTION_WITH_PID },
	{ OPTION_WITH_TID },
	{ OPTION_WITH_ARGS },
	{ 0 },
};

static int set_option(void *settings, int key, const char *value)
{
	return set_flame_option(settings, key, value);
}

/*
 * Warns if --negate has no effect. It is not an error: flamegraph.pl accepts it for any input, so
 * scripts may always pass it.
 */
static void warn_unused_negate(const struct selection *selection, const struct flame_options *flame)
{
	if (flame->negate && !selection_is_differential(selection))
		print_notice("--negate has no effect: the input is not a differential profile");
}

static int write_svg(FILE *out, const struct selection *selection, void *settings)
{
	const struct flame_options *flame = settings;
	/* As in flamegraph.pl, a frame's color shows the change in its self weight. */
	struct diff_options diff = { .flame = *flame, .color_self = true };

	warn_unused_negate(selection, flame);
	if (selection_is_differential(selection) && !flame->chart)
		return diff_write_selection(out, selection, diff, diff_write_flame);
	return flame_write(out, selection, flame);
}

static int write_html_report(FILE *out, const struct selection *selection, void *settings)
{
	const struct flame_options *flame = settings;
	struct diff_options diff = { .flame = *flame };

	warn_unused_negate(selection, flame);
	if (selection_is_differential(selection))
		return diff_write_selection(out, selection, diff, html_report_write_diff);
	return html_report_write(out, selection, flame);
}

/*
 * Fails if option @key is unsupported in an HTML report, and ignoring it would show other numbers
 * or names than requested.
 */
static int reject_svg_only_option(void *context, int key, const char *value)
{
	if (key == KEY_FLAMECHART || key == KEY_TOTAL || key == KEY_FACTOR || key == KEY_ENCODING)
		return fail("supported only for SVG output");
	return 0;
}

static int run_flame(const struct cli_arguments *arguments)
{
	static const struct view html_view = { set_option, write_html_report,
					       .redacts_arguments = true };
	const struct view svg_view = { set_option, write_svg, .first_event_only = true,
				       .redacts_arguments = true,
				       .totals_only =
					       !cli_find_setting(arguments, KEY_FLAMECHART) };
	const struct view *view =
		is_html_path(cli_get_value(arguments, 'o') ?: "") ? &html_view : &svg_view;
	struct flame_options settings = flame_defaults;

	if (view == &html_view && cli_apply_settings(arguments, reject_svg_only_option, NULL))
		return cli_report_usage_error(arguments->command);
	if (view == &html_view)
		option_rules_warn_svg_only(arguments);
	return run_report_command(arguments, view, &settings);
}

const struct command flame_command = {
	.name = "flame",
	.summary = "Draw a flame graph, as SVG or as an HTML report",
	.operands = "[FILE]",
	.options = options,
	.shared_options = input_filter_options,
	.run = run_flame,
};
