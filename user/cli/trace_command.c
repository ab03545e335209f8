// SPDX-License-Identifier: GPL-2.0-or-later
/* The shared options and the live and record forms of trace, lock, io and mem. */
#include "cli/trace_command.h"

#include "cli/option_rules.h"
#include "cli/sampling_options.h"
#include "formats/recording/file.h"

/* Larger than CAPTURE_DEFAULT_RING_SIZE, because traced events arrive in bursts. */
#define TRACE_RING_SIZE (4U << 20)

#define OPTION_PID 'p', "pid", "PIDS", "trace the processes PIDS and the tasks that they create"
#define OPTION_TID 't', "tid", "TIDS", "trace the threads TIDS and the tasks that they create"
#define OPTION_ALL_CPUS        \
	'a', "all-cpus", NULL, \
		"trace all processes (default when tracing with no command or target)"
#define OPTION_MMAP_PAGES           \
	'm', "mmap-pages", "PAGES", \
		"set each CPU's ring buffer to PAGES, or a size like 16M (default: 4M)"

const struct cli_option trace_live_options[] = {
	{ OPTION_PID },
	{ OPTION_DESCENDANTS },
	{ OPTION_TID },
	{ OPTION_ALL_CPUS },
	{ OPTION_MMAP_PAGES },
	{ 'i', "input", "FILE", "read the recording FILE instead of tracing" },
	{ 'o', "output", "FILE", "write the output to FILE (default: stdout)" },
	{ 0 },
};

const struct cli_option trace_record_options[] = {
	{ OPTION_PID },		 { OPTION_DESCENDANTS },
	{ OPTION_TID },		 { OPTION_ALL_CPUS },
	{ OPTION_MMAP_PAGES },	 { OPTION_RECORD_OUTPUT },
	{ OPTION_RECORD_QUIET }, {},
};

int set_table_option(struct table_options *options, int key, const char *value)
{
	options->json |= key == KEY_TABLE_JSON;
	if (key == 'E')
		return parse_number(value, 1, UINT32_MAX, &options->max_rows);
	return key == KEY_TABLE_DEPTH ?
		       parse_number(value, 1, KFLAME_MAX_STACK, &options->caller_depth) :
		       0;
}

void remap_option_key(const struct cli_arguments *arguments, int letter, int key)
{
	array_for_each(setting, &arguments->settings) {
		for (const struct cli_option *option = arguments->command->options; option->key;
		     option++)
			if (setting->option == option && option->key == letter)
				setting->key = key;
	}
}

/* Parses @arguments into @settings and @options, and adds the events. Returns 0 or -1. */
static int parse_trace_options(struct capture_settings *settings,
			       const struct cli_arguments *arguments,
			       const struct trace_command_ops *ops, void *options, bool is_live)
{
	if (sampling_parse(settings, arguments) ||
	    cli_apply_settings(arguments, ops->view.set_option, options))
		return -1;
	if (!cli_find_setting(arguments, 'm'))
		settings->ring_size = TRACE_RING_SIZE;
	return ops->add_events(settings, options, is_live) ?:
		       option_rules_check_events(arguments, settings);
}

int run_trace_record_command(const struct cli_arguments *arguments,
			     const struct trace_command_ops *ops, void *options)
{
	struct capture_settings settings __cleanup(sampling_deinit);
	struct recorder_output output = {};

	if (parse_trace_options(&settings, arguments, ops, options, false) ||
	    cli_apply_settings(arguments, set_record_option, &output))
		return cli_report_usage_error(arguments->command);
	return record_to_file(&settings, arguments->operands, &output);
}

static int run_live_capture(const struct cli_arguments *arguments,
			    const struct trace_command_ops *ops, void *options)
{
	struct capture_settings settings __cleanup(sampling_deinit);
	char **command = arguments->operands;
	struct output output __cleanup(output_discard) = {};

	if (parse_trace_options(&settings, arguments, ops, options, true))
		return cli_report_usage_error(arguments->command);
	if (output_open(&output, cli_get_value(arguments, 'o'), &live_output_policy))
		return cli_report_failure();
	return ops->run_live ?
		       ops->run_live(&settings, command, &output, options) :
		       record_and_write_view(&settings, command, &output, &ops->view, options);
}

int run_live_trace_command(const struct cli_arguments *arguments,
			   const struct trace_command_ops *ops, void *options)
{
	bool has_target = *arguments->operands || cli_find_setting(arguments, KEY_DESCENDANTS);

	for (const char *letter = "ptamc"; *letter; letter++)
		has_target |= !!cli_find_setting(arguments, *letter);
	if (cli_find_setting(arguments, 'i') && has_target) {
		error_set(
			"-i cannot be used with a target: to filter a recording, use the 'report' subcommand");
		return cli_report_usage_error(arguments->command);
	}
	/* As in perf, -b (--use-bpf) requests a live run, by default of all processes. */
	if (cli_find_setting(arguments, 'i') ||
	    (ops->reads_without_target && !has_target && !cli_find_setting(arguments, 'b')))
		return run_report_command(arguments, &ops->view, options);
	return run_live_capture(arguments, ops, options);
}
