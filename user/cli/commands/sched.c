// SPDX-License-Identifier: GPL-2.0-or-later
/* `kflame sched record`, `sched latency` and `sched timehist`: run times and run queue waits. */
#include "cli/record_command.h"
#include "cli/sampling_options.h"
#include "events/generic.h"
#include "formats/recording/file.h"
#include "views/events/sched.h"

#define KEY_JSON CLI_KEY_COMMAND

static const char *const sort_key_names[NR_SCHED_ORDERS] = { "max", "avg", "switch", "runtime" };

static const struct cli_option record_options[] = {
	{ OPTION_RECORD_OUTPUT },
	{ OPTION_RECORD_QUIET },
	{ 'p', "pid", "PIDS", "record only the processes PIDS and the tasks that they create" },
	{ OPTION_DESCENDANTS },
	{ 't', "tid", "TIDS", "record only the threads TIDS and the tasks that they create" },
	{ 'a', "all-cpus", NULL, "record all processes (default)" },
	{ 'C', "cpu", "CPUS", "record only on CPUS, as in 0-3,5" },
	{ 'm', "mmap-pages", "PAGES",
	  "set each CPU's ring buffer to PAGES, or a size like 4M (default: 1M)" },
	{ 0 },
};

/* --sort must be first, because 'sched timehist' skips that entry. */
static const struct cli_option latency_options[] = {
	{ 's', "sort", "KEY", "sort by KEY: max (default), avg, switch or runtime" },
	{ KEY_JSON, "json", NULL, "print the output as JSON" },
	{ 0 },
};

static int set_option(void *settings, int key, const char *value)
{
	struct sched_options *options = settings;
	int order = key == 's' ? parse_choice(value, sort_key_names, NR_SCHED_ORDERS) :
				 (int)options->order;

	options->order = order;
	options->json |= key == KEY_JSON;
	return MIN(order, 0);
}

static int write_latency(FILE *out, const struct selection *selection, void *options)
{
	return sched_write_latency(out, selection, options);
}

static int write_timehist(FILE *out, const struct selection *selection, void *options)
{
	return sched_write_history(out, selection, options);
}

/*
 * Adds the slice event to @settings. A command is recorded together with all other tasks, because
 * those are what it waits for. Returns 0 or -1.
 */
static int add_slice_event(struct capture_settings *settings)
{
	settings->all_tasks |= settings->children;
	settings->children = false;
	return event_list_parse(&settings->events, SLICE_EVENT);
}

static int run_sched_record(const struct cli_arguments *arguments)
{
	struct capture_settings settings __cleanup(sampling_deinit);
	struct recorder_output output = {};

	if (sampling_parse(&settings, arguments) || add_slice_event(&settings) ||
	    cli_apply_settings(arguments, set_record_option, &output))
		return cli_report_usage_error(arguments->command);
	return record_to_file(&settings, arguments->operands, &output);
}

/* Writes @view of a recording, or records the command after "--" and writes @view of that. */
static int run_sched_view(const struct cli_arguments *arguments, const struct view *view)
{
	struct sched_options options = {};
	struct cli_arguments operands_only = { arguments->command,
					       .operands = arguments->operands };

	if (!cli_has_command(arguments))
		return run_report_command(arguments, view, &options);

	struct capture_settings settings __cleanup(sampling_deinit);
	struct output output __cleanup(output_discard) = {};

	if (sampling_parse(&settings, &operands_only) || add_slice_event(&settings) ||
	    apply_view_options(arguments, view, &options))
		return cli_report_usage_error(arguments->command);
	if (output_open(&output, NULL, &live_output_policy))
		return cli_report_failure();
	return record_and_write_view(&settings, arguments->operands, &output, view, &options);
}

static int run_sched_latency(const struct cli_arguments *arguments)
{
	return run_sched_view(arguments, &(struct view){ set_option, write_latency,
							 .includes_queue_waits = true });
}

static int run_sched_timehist(const struct cli_arguments *arguments)
{
	return run_sched_view(arguments, &(struct view){ set_option, write_timehist,
							 .includes_queue_waits = true });
}

const struct command sched_record_command = {
	.name = "sched record",
	.summary = "Record each thread's time slices and run queue waits",
	.operands = "[--] [COMMAND...]",
	.options = record_options,
	.runs_program = true,
	.run = run_sched_record,
};

const struct command sched_latency_command = {
	.name = "sched latency",
	.summary = "Show each thread's run time and scheduling latency",
	.operands = "[FILE | -- COMMAND...]",
	.options = latency_options,
	.shared_options = input_filter_options,
	.perf_only_options = "-p --pids",
	.run = run_sched_latency,
};

const struct command sched_timehist_command = {
	.name = "sched timehist",
	.summary = "Show every time slice with the run queue wait before it",
	.operands = "[FILE | -- COMMAND...]",
	.options = latency_options + 1,
	.shared_options = input_filter_options,
	.perf_only_options =
		"-g --call-graph -I --idle-hist -M --migrations -n --next -s --summary -S "
		"--with-summary -V --cpu-visual -w --wakeups --state",
	.run = run_sched_timehist,
};
