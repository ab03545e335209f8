// SPDX-License-Identifier: GPL-2.0-or-later
/* `kflame trace`, `trace record` and `trace report`: system calls and their summary. */
#include "base/text.h"
#include "cli/trace_command.h"
#include "events/trace_events.h"
#include "events/syscall_names.h"
#include "recorder/syscall_stream.h"

enum {
	KEY_SYSCALLS = FIRST_TRACE_KEY,
	KEY_DURATION,
	KEY_FAILURE,
	KEY_SUMMARY_MODE,
};

static const char *const summary_mode_names[] = { "total", "thread" };

/* Number of leading entries in options[] that 'trace record' skips. */
#define NR_VIEW_OPTIONS 4

static const struct cli_option options[] = {
	{ KEY_SUMMARY_MODE, "summary-mode", "MODE",
	  "summarize system calls by MODE: thread (default) or total; implies -s" },
	{ KEY_FAILURE, "failure", NULL, "select only the system calls that fail" },
	{ 'E', "entries", "N", "show at most N rows of the summary (default: all)" },
	{ OPTION_TABLE_JSON },
	{ 'e', "expr", "SYSCALLS",
	  "select SYSCALLS, as in read,open*, or exclude them, as in !futex" },
	{ 'e', "event", "SYSCALLS", NULL },
	{ KEY_DURATION, "duration", "MS",
	  "select only the system calls that last at least MS milliseconds" },
	{ 's', "summary", NULL, "collect only the count and the times of each system call" },
	{ 0 },
};

static int add_syscall_names(struct syscall_options *syscalls, const char *name_list)
{
	if (syscalls->name_list && (*syscalls->name_list == '!') != (*name_list == '!'))
		return fail(
			"cannot combine a list of system calls to select with a '!' list to exclude");
	if (syscalls->name_list)
		text_append(&syscalls->name_list, ",%s", name_list + (*name_list == '!'));
	else
		syscalls->name_list = xstrdup(name_list);
	return syscall_list_check(name_list);
}

static int set_option(void *settings, int key, const char *value)
{
	struct syscall_options *syscalls = settings;
	double duration_ms;
	int mode;

	switch (key) {
	case KEY_SYSCALLS:
		return add_syscall_names(syscalls, value);
	case KEY_DURATION:
		if (parse_real(value, 0, 1e9, &duration_ms))
			return -1;
		syscalls->min_duration = (u64)(duration_ms * NSEC_PER_MSEC);
		return 0;
	case KEY_SUMMARY_MODE:
		mode = parse_choice(value, summary_mode_names, ARRAY_SIZE(summary_mode_names));
		syscalls->by_thread = mode;
		syscalls->summary = true;
		return MIN(mode, 0);
	default:
		syscalls->summary |= key == 's';
		syscalls->only_failures |= key == KEY_FAILURE;
		return set_table_option(&syscalls->table, key, value);
	}
}

static int write_view(FILE *out, const struct selection *selection, void *settings)
{
	return syscalls_write(out, selection, settings);
}

static int add_events(struct capture_settings *settings, void *context, bool is_live)
{
	struct syscall_options *syscalls = context;
	struct syscall_selection selection = { syscalls->name_list, KFLAME_SYSCALLS_WITH_STACKS,
					       syscalls->min_duration };

	if (syscalls->table.max_rows && !syscalls->summary)
		return fail("--entries requires --summary");
	if (syscalls->summary && !syscalls->only_failures)
		selection.mode = KFLAME_SYSCALLS_STATS_ONLY;
	else if (is_live)
		selection.mode = KFLAME_SYSCALLS_NO_STACKS;
	syscalls->min_duration = 0; /* the module applies this filter */
	return trace_events_add_syscalls(&settings->events, &selection);
}

static const struct trace_command_ops trace_ops;

static int run_live_trace(const struct capture_settings *settings, char **command,
			  struct output *output, void *context)
{
	const struct syscall_options *syscalls = context;
	struct syscall_stream stream;
	int status;

	if (syscalls->summary)
		return record_and_write_view(settings, command, output, &trace_ops.view, context);
	syscall_stream_init(&stream, output, syscalls);
	status = record_to_sink(settings, command, &stream.sink);
	syscall_stream_deinit(&stream);
	return status;
}

static const struct trace_command_ops trace_ops = { { set_option, write_view },
						    add_events,
						    run_live_trace };

static int run_trace(const struct cli_arguments *arguments)
{
	struct syscall_options syscalls = { .by_thread = true };
	int status;

	remap_option_key(arguments, 'e', KEY_SYSCALLS);
	if (arguments->command == &trace_command)
		status = run_live_trace_command(arguments, &trace_ops, &syscalls);
	else if (arguments->command == &trace_record_command)
		status = run_trace_record_command(arguments, &trace_ops, &syscalls);
	else
		status = run_report_command(arguments, &trace_ops.view, &syscalls);
	free(syscalls.name_list);
	return status;
}

#define PERF_ONLY_OPTIONS                                                                            \
	"-C --cpu -D --delay -F --pf -G --cgroup -S --with-summary -T --time -u --uid --call-graph " \
	"--errno-summary --filter --filter-pids --max-events --max-stack --no-inherit --sched"

const struct command trace_command = {
	.name = "trace",
	.summary = "Trace system calls as they happen, or summarize them",
	.operands = "[--] [COMMAND...]",
	.options = options,
	.shared_options = trace_live_options,
	.perf_only_options = PERF_ONLY_OPTIONS,
	.runs_program = true,
	.run = run_trace,
};

const struct command trace_record_command = {
	.name = "trace record",
	.summary = "Record system calls with their stacks",
	.operands = "[--] [COMMAND...]",
	.options = options + NR_VIEW_OPTIONS,
	.shared_options = trace_record_options,
	.perf_only_options = PERF_ONLY_OPTIONS,
	.runs_program = true,
	.run = run_trace,
};

const struct command trace_report_command = {
	.name = "trace report",
	.summary = "Show system calls from a recording",
	.operands = "[FILE]",
	.options = options,
	.shared_options = input_filter_options,
	.run = run_trace,
};
