// SPDX-License-Identifier: GPL-2.0-or-later
/* `kflame top`: parses its options and runs the live view. */
#include "base/text.h"
#include "cli/sampling_options.h"
#include "formats/recording/file.h"
#include "recorder/live.h"

enum {
	KEY_STDIO = CLI_KEY_COMMAND,
	KEY_TUI,
	KEY_DECAY,
	KEY_REFRESHES,
	KEY_CHILDREN,
	KEY_NO_CHILDREN,
	KEY_PERCENT_LIMIT,
	KEY_COMMS,
	KEY_DSOS,
	KEY_IDLE,
};

static const struct cli_option options[] = {
	{ KEY_STDIO, "stdio", NULL,
	  "print each refresh as text (default unless stdout is a terminal)" },
	{ KEY_TUI, "tui", NULL,
	  "use the TUI, and fail if it cannot start (default on a terminal)" },
	{ 'd', "delay", "SECONDS", "refresh the display every SECONDS (default: 2)" },
	{ KEY_DECAY, "decay", "PERCENT",
	  "drop PERCENT of the older samples at each refresh (default: 12.5)" },
	{ 'z', "zero", NULL, "show only the samples since the last refresh" },
	{ KEY_REFRESHES, "refreshes", "N", "exit after N refreshes (default: no limit)" },
	{ 'E', "entries", "N", "show at most N rows (default: 20 as text, all in the TUI)" },
	{ 's', "sort", "KEYS",
	  "sort by comm,dso,symbol (default), srcline,pid,tid,cpu,context,cgroup" },
	{ KEY_CHILDREN, "children", NULL,
	  "add the weight of callees to each row (default with -g)" },
	{ KEY_NO_CHILDREN, "no-children", NULL,
	  "show only the self weight of each row (default without -g)" },
	{ KEY_PERCENT_LIMIT, "percent-limit", "PERCENT",
	  "hide rows below PERCENT of the total weight (default: 0)" },
	{ 'n', "show-nr-samples", NULL, "show a column with the number of samples" },
	{ KEY_COMMS, "comms", "NAMES", "select only the samples of threads with the names NAMES" },
	{ KEY_DSOS, "dsos", "DSOS", "select only the stacks whose innermost frame is in DSOS" },
	{ KEY_IDLE, "idle", NULL, "include idle samples" },
	{ 'o', "output", "FILE",
	  "save to FILE when 'w' is pressed (default: " RECORDING_DEFAULT_PATH ")" },
	{ 0 }
};

struct top_options {
	struct live_options live;
	bool children_given;
};

static void set_flag_option(struct top_options *top, int key)
{
	if (key == KEY_STDIO || key == KEY_TUI) {
		top->live.display = key == KEY_TUI ? LIVE_DISPLAY_TUI : LIVE_DISPLAY_TEXT;
	} else if (key == KEY_CHILDREN || key == KEY_NO_CHILDREN) {
		top->live.report.children = key == KEY_CHILDREN;
		top->children_given = true;
	}
	top->live.report.show_samples |= key == 'n';
	top->live.filter.idle |= key == KEY_IDLE;
	top->live.last_interval_only |= key == 'z';
}

static int set_option(void *context, int key, const char *value)
{
	struct top_options *top = context;

	switch (key) {
	case 'd':
		return parse_real(value, 0.1, 3600, &top->live.refresh_seconds);
	case KEY_DECAY:
		return parse_percent(value, 1, 100, &top->live.decay_percent);
	case KEY_REFRESHES:
		return parse_number(value, 1, INT64_MAX, &top->live.max_refreshes);
	case 'E':
		return parse_number(value, 1, INT64_MAX, &top->live.report.max_rows);
	case 's':
		return report_add_keys(&top->live.report, value);
	case KEY_PERCENT_LIMIT:
		return parse_percent(value, 0, 100, &top->live.report.min_percent);
	case KEY_COMMS:
		return filter_add_names(&top->live.filter.comms, value);
	case KEY_DSOS:
		return filter_add_names(&top->live.filter.leaf_objects, value);
	case 'o':
		top->live.save_path = value;
		return strcmp(value, "-") ?
			       0 :
			       fail("'-' is not supported: top uses stdout for its display");
	default:
		set_flag_option(top, key);
		return 0;
	}
}

/* Returns whether @option is -g or --call-graph, which imply --children as in perf. */
static bool is_call_graph_option(const struct cli_option *option)
{
	return option->key == 'g' || !strcmp(option->name, "call-graph");
}

static int parse_arguments(struct top_options *top, const struct cli_arguments *arguments)
{
	char **filters = &top->live.filter_text;

	if (sampling_parse(&top->live.capture, arguments) ||
	    cli_apply_settings(arguments, set_option, top))
		return -1;
	if (top->live.capture.off_cpu || top->live.capture.wall)
		return fail(
			"top does not support off-CPU time, which is known only when a wait ends: use record");
	if (*arguments->operands)
		return fail(
			"top does not run a command: start it separately, and pass its PID with -p");
	array_for_each(setting, &arguments->settings) {
		top->live.report.children |=
			is_call_graph_option(setting->option) && !top->children_given;
		if (setting->key == KEY_COMMS || setting->key == KEY_DSOS)
			text_append(filters, "%s--%s %s", *filters ? " " : "",
				    setting->option->name, setting->value);
	}
	top->live.report.graph_order = top->live.report.children ? GRAPH_CALLER : GRAPH_CALLEE;
	top->live.report.graph_min_percent = REPORT_DEFAULT_GRAPH_PERCENT;
	return 0;
}

static int run_live_view(struct live_options *live_options)
{
	struct live *live = live_create(live_options);
	int status = live_run(live) ? cli_report_failure() : EXIT_SUCCESS;

	live_destroy(live);
	return status;
}

static int run_top(const struct cli_arguments *arguments)
{
	struct top_options top = {
		.live.save_path = RECORDING_DEFAULT_PATH,
		.live.refresh_seconds = 2,
		.live.decay_percent = 12.5,
		.live.max_refreshes = UINT64_MAX,
	};
	int status;

	if (parse_arguments(&top, arguments))
		status = cli_report_usage_error(arguments->command);
	else
		status = run_live_view(&top.live);
	free(top.live.filter_text);
	filter_deinit(&top.live.filter);
	sampling_deinit(&top.live.capture);
	return status;
}

const struct command top_command = {
	.name = "top",
	.summary = "Show the hottest functions in real time",
	.operands = "",
	.options = options,
	.shared_options = sampling_options,
	.perf_only_options =
		"-b --branch-any -D --dump-symtab -f --count-filter -i --no-inherit "
		"-j --branch-filter -k --vmlinux -K --hide_kernel_symbols -M --disassembler-style "
		"-r --realtime -u --uid -U --hide_user_symbols -v --verbose -w --column-widths "
		"--fields --group --hierarchy --ignore-callees --overwrite --percentage "
		"--show-total-period --sym-annotate --symbols",
	.run = run_top,
};
