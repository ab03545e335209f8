// SPDX-License-Identifier: GPL-2.0-or-later
/* `kflame lock contention`, `lock record` and `lock report`: kernel lock and futex waits. */
#include "capture/device/event_probe.h"
#include "cli/trace_command.h"
#include "events/trace_events.h"
#include "views/events/locks.h"

#define KEY_THREADS FIRST_TRACE_KEY

static const char *const sort_key_names[NR_LOCK_ORDERS] = { "contended", "wait_total", "wait_max",
							    "avg_wait" };

static const struct cli_option options[] = {
	{ 'k', "key", "KEY", "sort by KEY: wait_total (default), contended, wait_max or avg_wait" },
	{ 'l', "lock-addr", NULL, "show one row per lock instead of per caller" },
	{ 't', "threads", NULL, "show one row per thread instead of per caller" },
	{ 'b', "use-bpf", NULL,
	  "make 'lock contention' trace live even without a target, as in perf" },
	{ OPTION_TABLE_ENTRIES },
	{ OPTION_TABLE_DEPTH("1 for locks, 4 for futexes") },
	{ OPTION_TABLE_JSON },
	{ 0 },
};

static int set_option(void *settings, int key, const char *value)
{
	struct lock_options *locks = settings;
	int order = key == 'k' ? parse_choice(value, sort_key_names, NR_LOCK_ORDERS) :
				 (int)locks->order;

	if (order < 0)
		return -1;
	locks->order = order;
	locks->by_lock |= key == 'l';
	locks->by_thread |= key == KEY_THREADS;
	return set_table_option(&locks->table, key, value);
}

static int write_view(FILE *out, const struct selection *selection, void *settings)
{
	return locks_write(out, selection, settings);
}

static int add_events(struct capture_settings *settings, void *locks, bool is_live)
{
	struct event_probe probe __cleanup(event_probe_deinit);

	if (event_probe_init(&probe) || !probe.is_lock_source_missing)
		return event_list_parse(&settings->events, LOCK_EVENT "," FUTEX_EVENT);
	print_notice("only waits for futexes are recorded: " NO_LOCK_EVENT_REASON);
	return event_list_parse(&settings->events, FUTEX_EVENT);
}

static const struct trace_command_ops lock_ops = {
	{ set_option, write_view, .includes_idle = true }, add_events, .reads_without_target = true
};

static int run_lock_contention(const struct cli_arguments *arguments)
{
	remap_option_key(arguments, 't', KEY_THREADS);
	return run_live_trace_command(arguments, &lock_ops,
				      &(struct lock_options){ .order = LOCKS_BY_TOTAL });
}

static int run_lock_record(const struct cli_arguments *arguments)
{
	return run_trace_record_command(arguments, &lock_ops, &(struct lock_options){});
}

static int run_lock_report(const struct cli_arguments *arguments)
{
	remap_option_key(arguments, 't', KEY_THREADS);
	return run_report_command(arguments, &lock_ops.view,
				  &(struct lock_options){ .order = LOCKS_BY_TOTAL });
}

#define PERF_ONLY_OPTIONS                                                                          \
	"-F --field -L --lock-filter -S --callstack-filter -Y --type-filter -x --field-separator " \
	"--lock-owner --lock-cgroup --map-nr-entries --max-stack --stack-skip"

const struct command lock_contention_command = {
	.name = "lock contention",
	.summary = "Show contention on kernel locks and futexes",
	.operands = "[--] [COMMAND...]",
	.options = options,
	.shared_options = trace_live_options,
	.perf_only_options = PERF_ONLY_OPTIONS,
	.runs_program = true,
	.run = run_lock_contention,
};

const struct command lock_record_command = {
	.name = "lock record",
	.summary = "Record waits for kernel locks and futexes",
	.operands = "[--] [COMMAND...]",
	.options = trace_record_options,
	.runs_program = true,
	.run = run_lock_record,
};

const struct command lock_report_command = {
	.name = "lock report",
	.summary = "Show kernel lock and futex contention from a recording",
	.operands = "[FILE]",
	.options = options,
	.shared_options = input_filter_options,
	.perf_only_options = PERF_ONLY_OPTIONS,
	.run = run_lock_report,
};
