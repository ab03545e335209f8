// SPDX-License-Identifier: GPL-2.0-or-later
/* `kflame stat`: parses its options, selects the events and counts them. */
#include "capture/device/descendants.h"
#include "cli/sampling_options.h"
#include "formats/recording/file.h"
#include "recorder/stat.h"

#define DEFAULT_EVENTS \
	"context-switches,cpu-migrations,page-faults,cycles,instructions,branches,branch-misses"
#define MAX_RUNS 100000

enum {
	KEY_TOPDOWN = CLI_KEY_COMMAND,
	KEY_APPEND,
};

/* Each occurrence of -d adds the next of these event lists. */
static const char *const detailed_events[] = {
	"L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
	"L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-misses",
	"L1-dcache-prefetches,L1-dcache-prefetch-misses",
};

struct stat_request {
	struct stat_options stat;
	struct topdown topdown;
	const char *output_path;
	bool append;
	unsigned int detail_level;
};

static const struct cli_option options[] = {
	{ 'e', "event", "EVENTS",
	  "count EVENTS; see 'kflame list' (default: a set like perf stat's)" },
	{ 'p', "pid", "PIDS", "count events in the processes PIDS and the tasks that they create" },
	{ OPTION_DESCENDANTS },
	{ 't', "tid", "TIDS", "count events in the threads TIDS and the tasks that they create" },
	{ 'a', "all-cpus", NULL,
	  "count events in all processes (default without a command or target)" },
	{ 'C', "cpu", "CPUS", "count events of all processes on CPUS, as in 0-3,5" },
	{ 'A', "no-aggr", NULL, "print the counts of each CPU instead of their sum" },
	{ 'I', "interval-print", "MS", "print the counts every MS milliseconds" },
	{ 'r', "repeat", "N",
	  "run the command N times; print means and standard errors (default: 1)" },
	{ 'd', "detailed", NULL,
	  "add cache events; repeat for TLB events, and again for prefetches" },
	{ KEY_TOPDOWN, "topdown", NULL, "print the top-down breakdown of the CPU's issue slots" },
	{ 'x', "field-separator", "SEP", "print CSV-style output, with SEP between the fields" },
	{ 'j', "json", NULL, "print one JSON object per count" },
	{ 'j', "json-output", NULL, NULL },
	{ 'o', "output", "FILE", "write the counts to FILE (default: stdout)" },
	{ KEY_APPEND, "append", NULL, "append to the file of -o instead of replacing it" },
	{ 0 }
};

static int set_option(void *context, int key, const char *value)
{
	struct stat_request *request = context;

	switch (key) {
	case 'I':
		return parse_number(value, 1, INT32_MAX, &request->stat.interval_ms);
	case 'r':
		return parse_number(value, 1, MAX_RUNS, &request->stat.run_count);
	case 'x':
		request->stat.view.separator = strcmp(value, "\\t") != 0 ? value : "\t";
		return *value ? 0 : fail("the separator is empty");
	case 'o':
		request->output_path = value;
		return 0;
	case KEY_TOPDOWN:
		request->stat.view.topdown = &request->topdown;
		return 0;
	default:
		request->stat.per_cpu |= key == 'A';
		request->detail_level += key == 'd';
		request->stat.view.json |= key == 'j';
		request->append |= key == KEY_APPEND;
		return 0;
	}
}

static int check_options(const struct stat_request *request, char **command)
{
	if (!request->stat.capture.all_tasks &&
	    (request->stat.per_cpu || request->stat.capture.cpus.ids.count))
		return fail(
			"-A and -C count all processes: use them with -a, and not with -p or -t");
	if (request->stat.run_count > 1 && (!*command || request->stat.interval_ms))
		return fail("-r requires a command, and cannot be used with -I");
	return request->stat.view.json && request->stat.view.separator ?
		       fail("-x and --json are mutually exclusive") :
		       0;
}

static int add_events(struct stat_request *request)
{
	struct event_list *events = &request->stat.capture.events;
	bool sums_all_cpus = request->stat.capture.all_tasks && !request->stat.per_cpu &&
			     !request->stat.capture.cpus.ids.count;

	if (request->stat.view.topdown && topdown_init(&request->topdown, events, sums_all_cpus))
		return -1;
	if (!events->specs.count && event_list_parse(events, request->stat.capture.all_tasks ?
								     "cpu-clock," DEFAULT_EVENTS :
								     "task-clock," DEFAULT_EVENTS))
		return -1;
	for (size_t i = 0; i < MIN(request->detail_level, ARRAY_SIZE(detailed_events)); i++)
		if (event_list_parse(events, detailed_events[i]))
			return -1;
	return 0;
}

static void report_excluded_children(const struct capture_settings *settings)
{
	__cleanup_free char *text = descendants_describe_excluded(settings);

	if (text)
		print_notice("%s", text);
}

/* Opens the output, and counts while @command runs. Returns the exit status. */
static int count_to_file(struct stat_request *request, char **command)
{
	struct output output __cleanup(output_discard) = {};
	struct output_policy policy = live_output_policy;
	int command_status;

	policy.append = request->append;
	if (add_events(request) || output_open(&output, request->output_path, &policy))
		return cli_report_failure();
	request->stat.view.out = output.file;
	if (stat_count_events(&request->stat, command, &output, &command_status) ||
	    output_close(&output))
		return cli_report_failure();
	return command_status;
}

static int run_stat(const struct cli_arguments *arguments)
{
	struct stat_request request = { .stat.run_count = 1,
					.stat.view.events = &request.stat.capture.events };
	int status;

	if (sampling_parse(&request.stat.capture, arguments) ||
	    cli_apply_settings(arguments, set_option, &request) ||
	    check_options(&request, arguments->operands)) {
		status = cli_report_usage_error(arguments->command);
	} else {
		request.stat.capture.ring_size = 0;
		report_excluded_children(&request.stat.capture);
		status = count_to_file(&request, arguments->operands);
	}
	sampling_deinit(&request.stat.capture);
	return status;
}

const struct command stat_command = {
	.name = "stat",
	.summary = "Count events in a command, running processes or the system",
	.operands = "[--] [COMMAND...]",
	.options = options,
	.perf_only_options =
		"-B --big-num -D --delay -G --cgroup -g --group -i --no-inherit -M --metrics -n "
		"--null -S --sync -T --transaction -v --verbose --all-kernel --all-user --filter "
		"--interval-count --log-fd --metric-only --no-scale --per-core --per-die "
		"--per-socket --per-thread --post --pre --table --td-level --timeout",
	.runs_program = true,
	.run = run_stat,
};
