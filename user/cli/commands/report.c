// SPDX-License-Identifier: GPL-2.0-or-later
/* `kflame report`: shows the table of hottest functions as text, as JSON or in the TUI. */
#include <ctype.h>

#include "cli/report_command.h"
#include "views/tui/tui.h"

enum {
	KEY_STDIO = CLI_KEY_COMMAND,
	KEY_TUI,
	KEY_JSON,
	KEY_CHILDREN,
	KEY_NO_CHILDREN,
	KEY_PERCENT_LIMIT
};

static const struct cli_option options[] = {
	{ KEY_STDIO, "stdio", NULL,
	  "print the report as text (default unless stdout is a terminal)" },
	{ KEY_TUI, "tui", NULL,
	  "use the TUI, and fail if it cannot start (default on a terminal)" },
	{ KEY_JSON, "json", NULL, "print the report as JSON" },
	{ 's', "sort", "KEYS",
	  "group rows by KEYS (default: comm,dso,symbol; also srcline,pid,tid,cpu,context,cgroup)" },
	{ KEY_CHILDREN, "children", NULL,
	  "show and sort by each row's weight including callees (default)" },
	{ KEY_NO_CHILDREN, "no-children", NULL,
	  "show and sort by only the self weight of each row" },
	{ 'g', "call-graph", "[ORDER,MIN]",
	  "show call graphs: caller (default), callee or none, down to MIN%" },
	{ 'G', "inverted", NULL, "show call graphs in caller order, as -g caller does" },
	{ KEY_PERCENT_LIMIT, "percent-limit", "PERCENT",
	  "hide rows below PERCENT of the total weight (default: 0)" },
	{ 'n', "show-nr-samples", NULL, "show a column with the number of samples" },
	{ 'q', "quiet", NULL, "do not print the heading" },
	{ 0 },
};

static const char perf_only_options[] =
	"-b --branch-stack -D --dump-raw-trace -f --force -F --fields -I --show-info -k "
	"-m --modules -M --disassembler-style -p --parent -S --symbols -t --field-separator "
	"-T --threads -U --hide-unresolved -v --verbose -w --column-widths -x --exclude-other "
	"--branch-history --demangle --no-demangle --full-source-path --group --gtk --header "
	"--header-only -H --hierarchy --ignore-callees --itrace --kallsyms "
	"--max-stack --mem-mode --mmaps --ns --objdump --percentage --pretty --show-cpu-utilization "
	"--show-total-period --stats --stdio-color --symbol-filter --symfs --tasks --time-quantum";

struct report_settings {
	struct report_options report;
	bool stdio;
	bool tui;
	bool order_given;
	bool threshold_given;
};

static int parse_call_graph_token(void *context, const char *token)
{
	enum {
		CALLER,
		CALLEE,
		NONE
	};
	/* The last three are perf's keywords for the only supported layout, and have no effect. */
	static const char *const keywords[] = { "caller", "callee",   "none",
						"graph",  "function", "percent" };
	struct report_settings *settings = context;
	int choice;

	if (isdigit((u8)token[0]) || token[0] == '.') {
		if (settings->threshold_given)
			return fail("'%s' is perf's print limit, which kflame report does not have",
				    token);
		settings->threshold_given = true;
		return parse_real(token, 0, 100, &settings->report.graph_min_percent);
	}
	choice = parse_choice(token, keywords, ARRAY_SIZE(keywords));
	if (choice == CALLER || choice == CALLEE) {
		settings->report.graph_order = choice == CALLER ? GRAPH_CALLER : GRAPH_CALLEE;
		settings->order_given = true;
	} else if (choice == NONE) {
		settings->report.graph = false;
	}
	return choice < 0 ? fail("%s; specify an input file before -g, or with -i",
				 error_get_message()) :
			    0;
}

static int parse_call_graph(struct report_settings *settings, const char *token_list)
{
	bool had_threshold = settings->threshold_given;

	settings->report.graph = true;
	settings->threshold_given = false;
	if (token_list && parse_list(token_list, parse_call_graph_token, settings))
		return -1;
	settings->threshold_given |= had_threshold;
	return 0;
}

static int set_option(void *context, int key, const char *value)
{
	struct report_settings *settings = context;
	struct report_options *report = &settings->report;

	switch (key) {
	case 's':
		return report_add_keys(report, value);
	case 'g':
		return parse_call_graph(settings, value);
	case 'G':
		return parse_call_graph(settings, "caller");
	case KEY_PERCENT_LIMIT:
		return parse_percent(value, 0, 100, &report->min_percent);
	case KEY_STDIO:
	case KEY_TUI:
		settings->stdio = key == KEY_STDIO;
		settings->tui = key == KEY_TUI;
		break;
	case KEY_JSON:
		report->json = true;
		break;
	case KEY_CHILDREN:
	case KEY_NO_CHILDREN:
		report->children = key == KEY_CHILDREN;
		break;
	case 'n':
		report->show_samples = true;
		break;
	case 'q':
		report->quiet = true;
		break;
	}
	return 0;
}

static int run_tui(FILE *out, const struct selection *selection,
		   const struct report_options *report)
{
	struct tui *tui;

	if (out != stdout || report->json)
		return fail("--tui cannot be used with --output or --json");
	tui = tui_create(selection, report, NULL);
	if (!tui)
		return -1;
	tui_run(tui);
	tui_destroy(tui);
	return 0;
}

static int write_view(FILE *out, const struct selection *selection, void *context)
{
	struct report_settings *settings = context;
	struct report_options *report = &settings->report;

	if (!settings->order_given)
		report->graph_order = report->children ? GRAPH_CALLER : GRAPH_CALLEE;
	if (!settings->threshold_given)
		report->graph_min_percent =
			report->min_percent ? report->min_percent : REPORT_DEFAULT_GRAPH_PERCENT;
	if (settings->tui)
		return run_tui(out, selection, report);
	if (!settings->stdio && !run_tui(out, selection, report))
		return 0;
	return report_write(out, selection, report);
}

static int run_report(const struct cli_arguments *arguments)
{
	static const struct view view = { .set_option = set_option, .write = write_view };
	struct report_settings settings = { .report.children = true };

	return run_report_command(arguments, &view, &settings);
}

const struct command report_command = {
	.name = "report",
	.summary = "Show the functions of a profile, sorted by overhead",
	.operands = "[FILE]",
	.options = options,
	.shared_options = input_filter_options,
	.perf_only_options = perf_only_options,
	.run = run_report,
};
