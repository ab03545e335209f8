// SPDX-License-Identifier: GPL-2.0-or-later
/* Defines the sampling options, and parses them into a struct capture_settings. */
#include "cli/sampling_options.h"

#include <ctype.h>

#include "cli/option_rules.h"

enum {
	KEY_CALL_GRAPH = CLI_KEY_SHARED,
	KEY_MAX_STACK,
	KEY_CHECK_UNWINDER,
	KEY_OFF_CPU,
	KEY_WALL,
	KEY_WAKERS,
	KEY_OFF_CPU_THRESH,
	KEY_NO_ATTACH,
	KEY_NO_JITTER,
	KEY_MAX_OVERHEAD,
};

const struct cli_option sampling_options[] = {
	{ 'e', "event", "EVENTS",
	  "sample EVENTS; see 'kflame list' (default: cycles, else cpu-clock)" },
	{ 'F', "freq", "HZ", "sample at HZ samples per second, or 'max' (default: 999)" },
	{ 'c', "count", "PERIOD",
	  "sample every PERIOD events, or every PERIOD ns for a clock event" },
	{ 'p', "pid", "PIDS", "sample the processes PIDS and the tasks that they create" },
	{ OPTION_DESCENDANTS },
	{ 't', "tid", "TIDS", "sample the threads TIDS and the tasks that they create" },
	{ 'G', "cgroup", "PATHS", "sample the tasks in the cgroups PATHS and their descendants" },
	{ 'a', "all-cpus", NULL, "sample all processes (default without a command or target)" },
	{ 'C', "cpu", "CPUS", "sample only on CPUS, as in 0-3,5; implies -a without -p or -t" },
	{ 'g', NULL, NULL, "imply --children in top; call stacks are always recorded" },
	{ KEY_CALL_GRAPH, "call-graph", "MODE",
	  "unwind user stacks with MODE: dwarf (default) or fp" },
	{ KEY_MAX_STACK, "max-stack", "N", "truncate stacks to N frames (default: 1024)" },
	{ 'm', "mmap-pages", "PAGES",
	  "set each CPU's ring buffer to PAGES, or a size like 4M (default: 1M)" },
	{ KEY_OFF_CPU, "off-cpu", NULL,
	  "also record the time that threads wait, as the event off-cpu" },
	{ KEY_WALL, "wall", NULL, "record on-CPU and off-CPU time as the single event wall" },
	{ KEY_OFF_CPU_THRESH, "off-cpu-thresh", "MS",
	  "skip waits shorter than MS milliseconds; implies --off-cpu" },
	{ KEY_WAKERS, "wakers", NULL,
	  "record the waker's stack with each wait; implies --off-cpu" },
	{ KEY_NO_ATTACH, "no-attach", NULL,
	  "do not attach to running JVMs to request their JIT symbols" },
	{ KEY_MAX_OVERHEAD, "max-overhead", "PERCENT",
	  "lower the rate of clock events to use about PERCENT of a CPU" },
	{ KEY_NO_JITTER, "no-jitter", NULL,
	  "sample clock events at fixed instead of randomized intervals" },
	{ KEY_CHECK_UNWINDER, "check-unwinder", NULL,
	  "compare each kernel stack with the result of the kernel's unwinder" },
	{ 0 }
};

static int parse_max_stack(struct capture_settings *settings, const char *text)
{
	u64 frame_count;

	if (parse_number(text, 1, KFLAME_MAX_STACK, &frame_count))
		return -1;
	settings->max_stack = frame_count;
	return 0;
}

/*
 * Parses the --call-graph value @text. As in perf, "fp,N" limits stacks to N frames. In "dwarf,N",
 * N is the size of perf's stack copies; it is validated and ignored, because the stack is unwound
 * in place. Returns 0 or -1.
 */
static int parse_call_graph(struct capture_settings *settings, const char *text)
{
	enum {
		MODE_DWARF,
		MODE_FP,
		MODE_LBR
	};
	static const char *const modes[] = { "dwarf", "fp", "lbr" };
	__cleanup_free char *name = xstrndup(text, strcspn(text, ","));
	int mode = parse_choice(name, modes, ARRAY_SIZE(modes));
	const char *comma = strchr(text, ',');
	u64 copy_size;

	if (mode < 0)
		return -1;
	settings->frame_pointers = mode == MODE_FP;
	if (mode == MODE_LBR && comma)
		return fail("lbr does not accept a value after a comma");
	if (mode == MODE_LBR)
		print_notice(
			"--call-graph lbr uses the default unwinder, which records complete stacks");
	if (!comma)
		return 0;
	return mode == MODE_FP ? parse_max_stack(settings, comma + 1) :
				 parse_number(comma + 1, 1, UINT32_MAX, &copy_size);
}

/* Parses @text, a page count or a size with a unit, and rounds it up to a power of two. */
static int parse_ring_size(struct capture_settings *settings, const char *text)
{
	static const char units[] = "BKMG";
	size_t length = strlen(text);
	const char *unit = length > 1 ? strchr(units, toupper((u8)text[length - 1])) : NULL;
	__cleanup_free char *digits = xstrndup(text, length - !!unit);
	u64 page_size = getpagesize(), size;

	if (parse_number(digits, 0, UINT32_MAX, &size))
		return -1;
	size = unit ? roundup(size << 10 * (unit - units), page_size) : size * page_size;
	if (size < KFLAME_MIN_RING_SIZE || size > KFLAME_MAX_RING_PAGES * page_size)
		return fail("the ring size must be from %llu to %d pages of %llu KiB",
			    KFLAME_MIN_RING_SIZE / page_size, KFLAME_MAX_RING_PAGES,
			    page_size >> 10);
	for (settings->ring_size = KFLAME_MIN_RING_SIZE; settings->ring_size < size;)
		settings->ring_size *= 2;
	return 0;
}

static int add_cgroup(void *context, const char *path)
{
	struct capture_settings *settings = context;

	if (!*path)
		return fail("a cgroup path is empty");
	*array_push(&settings->cgroups) = xstrdup(path);
	return 0;
}

static int set_sampling_option(void *context, int key, const char *value)
{
	struct capture_settings *settings = context;
	double threshold_ms;

	switch (key) {
	case 'e':
		return event_list_parse(&settings->events, value);
	case 'F':
		settings->period = 0;
		settings->frequency = CAPTURE_MAX_FREQUENCY;
		if (!strcmp(value, "max"))
			return 0;
		return parse_number(value, 1, CAPTURE_MAX_FREQUENCY, &settings->frequency);
	case 'c':
		return parse_number(value, 1, INT64_MAX, &settings->period);
	case 'p':
		return id_list_parse(&settings->pids, value, MAX_PID);
	case 't':
		return id_list_parse(&settings->tids, value, MAX_PID);
	case 'C':
		settings->all_tasks = true;
		return id_list_parse(&settings->cpus, value, KFLAME_MAX_CPUS - 1);
	case 'G':
		return parse_list(value, add_cgroup, settings);
	case 'a':
		settings->all_tasks = true;
		return 0;
	case 'm':
		return parse_ring_size(settings, value);
	case KEY_CALL_GRAPH:
		return parse_call_graph(settings, value);
	case KEY_MAX_STACK:
		return parse_max_stack(settings, value);
	case KEY_OFF_CPU_THRESH:
		settings->off_cpu = true;
		if (parse_real(value, 0, 1e9, &threshold_ms))
			return -1;
		settings->min_wait = (u64)(threshold_ms * NSEC_PER_MSEC);
		return 0;
	case KEY_MAX_OVERHEAD:
		return parse_percent(value, 100.0 / KFLAME_MAX_OVERHEAD_DIVISOR, 100,
				     &settings->max_overhead);
	default:
		settings->descendants |= key == KEY_DESCENDANTS;
		settings->no_attach |= key == KEY_NO_ATTACH;
		settings->no_jitter |= key == KEY_NO_JITTER;
		settings->check_unwinder |= key == KEY_CHECK_UNWINDER;
		settings->off_cpu |= key == KEY_OFF_CPU || key == KEY_WAKERS;
		settings->wakers |= key == KEY_WAKERS;
		settings->wall |= key == KEY_WALL;
		return 0;
	}
}

int sampling_parse(struct capture_settings *settings, const struct cli_arguments *arguments)
{
	bool has_targets;

	*settings = (struct capture_settings){
		.frequency = CAPTURE_DEFAULT_FREQUENCY,
		.ring_size = CAPTURE_DEFAULT_RING_SIZE,
		.max_stack = CAPTURE_DEFAULT_MAX_STACK,
	};
	if (cli_apply_settings(arguments, set_sampling_option, settings))
		return -1;
	if (settings->wall && settings->events.specs.count)
		return fail("--wall and -e are mutually exclusive: --wall selects the event");
	if ((settings->wall || settings->off_cpu) && settings->cpus.ids.count)
		return fail(
			"--off-cpu and --wall cannot be used with -C: a waiting thread is on no CPU");
	if (settings->descendants && !settings->pids.ids.count)
		return fail("--descendants requires -p");
	has_targets =
		settings->pids.ids.count || settings->tids.ids.count || settings->cgroups.count;
	settings->all_tasks = !has_targets && (settings->all_tasks || !*arguments->operands);
	settings->children = !has_targets && !settings->all_tasks;
	return option_rules_check_events(arguments, settings);
}

int sampling_init_clock(struct capture_settings *settings, u64 frequency, bool all_tasks)
{
	struct cli_arguments empty_arguments = { .operands = (char *[]){ NULL } };

	if (sampling_parse(settings, &empty_arguments))
		return -1;
	settings->frequency = frequency;
	settings->all_tasks = all_tasks;
	settings->children = !all_tasks;
	settings->no_attach = settings->never_hold_files = settings->keeps_priority = true;
	return event_list_parse(&settings->events, "cpu-clock");
}

void sampling_deinit(struct capture_settings *settings)
{
	event_list_deinit(&settings->events);
	id_list_deinit(&settings->pids);
	id_list_deinit(&settings->tids);
	id_list_deinit(&settings->cpus);
	array_for_each(cgroup, &settings->cgroups)
		free(*cgroup);
	array_deinit(&settings->cgroups);
}
