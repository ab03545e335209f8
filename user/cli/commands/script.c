// SPDX-License-Identifier: GPL-2.0-or-later
/* `kflame script`: prints samples in the layout of `perf script`. */
#include "cli/report_command.h"
#include "formats/text/script_writer.h"

enum {
	KEY_NS = CLI_KEY_COMMAND,
	KEY_HEADER,
	KEY_MAX_STACK,
	KEY_MMAP_EVENTS,
};

static const struct cli_option options[] = {
	{ 'F', "fields", "FIELDS",
	  "print FIELDS, or +FIELD,-FIELD (default: all but pid and srcline)" },
	{ 'G', "hide-call-graph", NULL,
	  "print each sample on one line, with only its innermost frame" },
	{ KEY_MAX_STACK, "max-stack", "N", "print at most N frames per sample (default: all)" },
	{ KEY_NS, "ns", NULL, "print timestamps with nanosecond precision" },
	{ KEY_HEADER, "header", NULL, "print the profile's metadata before the samples" },
	{ KEY_MMAP_EVENTS, "show-mmap-events", NULL,
	  "print an mmap event before a process's first sample in each file" },
	{ 0 },
};

static int parse_field(void *context, const char *token)
{
	static const char *const field_names[NR_SCRIPT_FIELDS] = {
		"comm", "pid", "tid",	 "cpu", "time",	   "period", "event",
		"ip",	"sym", "symoff", "dso", "srcline", "trace",
	};
	const char *name = token + (token[0] == '+' || token[0] == '-');
	struct script_options *script = context;
	int field;

	field = parse_choice(name, field_names, NR_SCRIPT_FIELDS);
	if (field < 0)
		return -1;
	if (token[0] == '-') {
		script->fields &= ~FIELD_BIT(field);
	} else {
		script->fields |= FIELD_BIT(field);
		script->named_fields |= FIELD_BIT(field);
	}
	return 0;
}

static int set_option(void *settings, int key, const char *value)
{
	struct script_options *script = settings;

	script->leaf_only |= key == 'G';
	script->nanoseconds |= key == KEY_NS;
	script->header |= key == KEY_HEADER;
	script->mappings |= key == KEY_MMAP_EVENTS;
	if (key == KEY_MAX_STACK)
		return parse_number(value, 1, UINT32_MAX, &script->max_stack);
	if (key != 'F')
		return 0;
	if (value[0] != '+' && value[0] != '-')
		script->fields = 0;
	return parse_list(value, parse_field, script);
}

static int write_view(FILE *out, const struct selection *selection, void *settings)
{
	return script_write(out, selection, settings);
}

static int run_script(const struct cli_arguments *arguments)
{
	static const struct view view = { set_option, write_view };
	struct script_options settings = { .fields = SCRIPT_DEFAULT_FIELDS };

	return run_report_command(arguments, &view, &settings);
}

const struct command script_command = {
	.name = "script",
	.summary = "Print every sample and its stack, as perf script does",
	.operands = "[FILE]",
	.options = options,
	.shared_options = input_filter_options,
	.perf_only_options =
		"-s --script -g --gen-script -l --list -D --dump-raw-trace -k "
		"--kallsyms -L --Latency --itrace --reltime --deltatime --header-only "
		"--show-task-events --show-switch-events --show-lost-events --per-event-dump",
	.run = run_script,
};
