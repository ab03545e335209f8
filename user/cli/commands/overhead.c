// SPDX-License-Identifier: GPL-2.0-or-later
/* `kflame overhead`: builds the benchmark configurations, runs them and writes the results. */
#include "output/output_file.h"
#include "recorder/workload.h"
#include "cli/record_command.h"
#include "cli/sampling_options.h"
#include "formats/recording/file.h"
#include "overhead/results.h"

#define MAX_EVENT_RATE_PAIRS 1000
#define MAX_ROUNDS 100000

enum {
	KEY_CALL_GRAPH = CLI_KEY_COMMAND,
	KEY_PROFILER,
	KEY_FOR_KFLAME,
	KEY_FOR_PERF,
	KEY_WARM_UP,
	KEY_SEED,
	KEY_WHOLE_MACHINE,
	KEY_PAUSE,
	KEY_STAGES,
	KEY_JSON,
	KEY_CSV,
	KEY_PLOT,
};

struct overhead_request {
	struct benchmark benchmark;
	struct event_list events;
	struct id_list rates;
	unsigned int unwinder_mask; /* bit N selects unwinder_names[N] */
	unsigned int profiler_mask; /* bit N selects profiler_names[N] */
	bool measures_stages;
	void (*write)(FILE *out, const struct benchmark *benchmark);
	const char *output_path;
	const char *plot_path;
};

static const char *const unwinder_names[] = { "dwarf", "fp" };

static char *const default_command[] = { "sh", "-c",
					 "i=0; while [ $i -lt 300000 ]; do i=$((i + 1)); done",
					 NULL };

static const struct cli_option options[] = {
	{ 'e', "event", "EVENTS", "measure each of EVENTS separately (default: cpu-clock)" },
	{ 'F', "freq", "RATES",
	  "measure each of the sampling RATES, in Hz (default: 99,999,9999)" },
	{ KEY_CALL_GRAPH, "call-graph", "MODES",
	  "measure each of the unwinding MODES: dwarf (default), fp" },
	{ KEY_PROFILER, "profiler", "NAMES",
	  "measure kflame, perf or none (default: kflame, and perf if installed)" },
	{ KEY_FOR_KFLAME, "for-kflame", "ARG", "pass ARG to 'kflame record'; repeatable" },
	{ KEY_FOR_PERF, "for-perf", "ARG", "pass ARG to 'perf record'; repeatable" },
	{ 'r', "repeat", "N", "run every configuration N times (default: 5)" },
	{ KEY_WARM_UP, "warm-up", "N", "run the command N times before measuring (default: 1)" },
	{ KEY_SEED, "seed", "N", "shuffle the runs of each round with the seed N (default: 1)" },
	{ KEY_WHOLE_MACHINE, "whole-machine", NULL,
	  "measure the CPU time of all tasks, including kernel workers" },
	{ KEY_PAUSE, "pause", "SECONDS", "sleep SECONDS before and after each run (default: 0)" },
	{ KEY_STAGES, "stages", NULL,
	  "add histograms of the module's time in each sampling stage" },
	{ KEY_JSON, "json", NULL, "print the results as JSON" },
	{ KEY_CSV, "csv", NULL, "print the results as CSV" },
	{ KEY_PLOT, "plot", "FILE", "also plot the overhead against the rate, as SVG in FILE" },
	{ 'o', "output", "FILE", "write the results to FILE (default: stdout)" },
	{ 0 },
};

/* Sets the bit in *@mask for the index of @name among the @count @names. Returns 0 or -1. */
static int add_choice(unsigned int *mask, const char *name, const char *const *names, size_t count)
{
	int choice = parse_choice(name, names, count);

	*mask |= choice < 0 ? 0 : 1U << choice;
	return MIN(choice, 0);
}

static int add_unwinder(void *mask, const char *name)
{
	return add_choice(mask, name, unwinder_names, ARRAY_SIZE(unwinder_names));
}

static int add_profiler(void *mask, const char *name)
{
	return add_choice(mask, name, profiler_names, NR_PROFILERS);
}

static int add_rate(void *rates, const char *text)
{
	u64 rate;

	return parse_number(text, 1, CAPTURE_MAX_FREQUENCY, &rate) ?:
		       id_list_parse(rates, text, CAPTURE_MAX_FREQUENCY);
}

static int set_option(void *context, int key, const char *value)
{
	struct overhead_request *request = context;
	struct benchmark *benchmark = &request->benchmark;
	double seconds;

	switch (key) {
	case 'e':
		return event_list_parse(&request->events, value);
	case 'F':
		return parse_list(value, add_rate, &request->rates);
	case KEY_CALL_GRAPH:
		return parse_list(value, add_unwinder, &request->unwinder_mask);
	case KEY_PROFILER:
		return parse_list(value, add_profiler, &request->profiler_mask);
	case KEY_FOR_KFLAME:
	case KEY_FOR_PERF:
		*array_push(&benchmark->options[key - KEY_FOR_KFLAME]) = value;
		return 0;
	case 'r':
		return parse_number(value, 1, MAX_ROUNDS, &benchmark->nr_rounds);
	case KEY_WARM_UP:
		return parse_number(value, 0, MAX_ROUNDS, &benchmark->nr_warmups);
	case KEY_SEED:
		return parse_number(value, 0, UINT32_MAX, &benchmark->seed);
	case KEY_PAUSE:
		if (parse_real(value, 0, 3600, &seconds))
			return -1;
		benchmark->run_settings.pause_ns = (u64)(seconds * NSEC_PER_SEC);
		return 0;
	case KEY_JSON:
	case KEY_CSV:
		request->write = key == KEY_JSON ? results_write_json : results_write_csv;
		return 0;
	case 'o':
		request->output_path = value;
		return 0;
	case KEY_PLOT:
		request->plot_path = value;
		return 0;
	default:
		benchmark->run_settings.whole_machine |= key == KEY_WHOLE_MACHINE;
		request->measures_stages |= key == KEY_STAGES;
		return 0;
	}
}

/* Adds a copy of @config for each selected profiler and, if @uses_frequency, for each rate. */
static void add_configs(struct overhead_request *request, struct benchmark_config config,
			bool uses_frequency)
{
	for (config.profiler = 0; config.profiler < PROFILER_NONE; config.profiler++) {
		array_for_each(rate, &request->rates.ids) {
			config.rate = uses_frequency ? *rate : 0;
			if (request->profiler_mask >> config.profiler & 1)
				*array_push(&request->benchmark.configs) = config;
			if (!uses_frequency)
				break;
		}
	}
}

/* Parses @arguments, applies the defaults and builds the configurations. Returns 0 or -1. */
static int build_configs(struct overhead_request *request, const struct cli_arguments *arguments)
{
	__cleanup_free char *perf_path = workload_find_program("perf");

	if (cli_apply_settings(arguments, set_option, request) ||
	    (!request->events.specs.count && event_list_parse(&request->events, "cpu-clock")) ||
	    (!request->rates.ids.count && parse_list("99,999,9999", add_rate, &request->rates)))
		return -1;
	if (request->measures_stages && request->write == results_write_csv)
		return fail("--stages cannot be used with --csv: use --json");
	if (request->events.specs.count * request->rates.ids.count > MAX_EVENT_RATE_PAIRS)
		return fail("-e and -F exceed the limit of %d combinations of event and rate",
			    MAX_EVENT_RATE_PAIRS);
	request->benchmark.command = *arguments->operands ? arguments->operands : default_command;
	request->unwinder_mask = request->unwinder_mask ?: 1;
	request->profiler_mask =
		request->profiler_mask ?: 1 << PROFILER_KFLAME | !!perf_path << PROFILER_PERF;
	*array_push(&request->benchmark.configs) = (struct benchmark_config){ PROFILER_NONE };
	array_for_each(spec, &request->events.specs) {
		bool uses_frequency = event_spec_uses_frequency(spec);

		if (!uses_frequency && (cli_find_setting(arguments, 'F') || request->plot_path))
			print_notice(
				"-F and --plot do not apply to %s, which has no sampling frequency",
				spec->name);
		for (size_t i = 0; i < ARRAY_SIZE(unwinder_names); i++) {
			if (request->unwinder_mask >> i & 1)
				add_configs(request,
					    (struct benchmark_config){ 0, event_spec_get_text(spec),
								       unwinder_names[i] },
					    uses_frequency);
		}
	}
	return 0;
}

/*
 * Measures the stage times of @config. This requires a separate run, because reading the clock
 * would inflate the other metrics. Returns 0 or -1.
 */
static int measure_stage_times(const struct benchmark *benchmark, struct benchmark_config *config)
{
	struct capture_settings settings __cleanup(sampling_deinit) = {};
	argument_list args __cleanup(argument_list_deinit) = {};
	struct cli_arguments arguments;
	struct number_text rate;
	int result;

	*array_push(&args) = record_command.name;
	benchmark_add_record_options(benchmark, config, &args, &rate);
	argument_list_add(&args,
			  (const char *[]){ "--", "/bin/sh", "-c",
					    "exec \"$@\" <>/dev/null >&0 2>&0", "sh", NULL });
	argument_list_add(&args, (const char *const *)benchmark->command);
	*array_push(&args) = NULL;
	result = cli_parse(&arguments, &record_command, (int)args.count - 1, (char **)args.items) ?:
			 sampling_parse(&settings, &arguments);
	settings.stage_times = &config->stage_times;
	if (!result && record_to_sink(&settings, arguments.operands, &recorder_discard))
		result = fail("the run for --stages failed");
	array_deinit(&arguments.settings);
	return result;
}

static int run_benchmark(struct overhead_request *request)
{
	struct output output __cleanup(output_discard) = {};
	struct output plot __cleanup(output_discard) = {};
	struct benchmark *benchmark = &request->benchmark;

	/* Open the outputs first, so that an invalid path fails before the runs. */
	if (output_open(&output, request->output_path, &live_output_policy) ||
	    (request->plot_path && output_open(&plot, request->plot_path, &live_output_policy)) ||
	    benchmark_execute(benchmark))
		return -1;
	array_for_each(config, &benchmark->configs) {
		if (request->measures_stages && config->profiler == PROFILER_KFLAME &&
		    measure_stage_times(benchmark, config))
			return -1;
	}
	request->write(output.file, benchmark);
	if (plot.file)
		results_write_plot(plot.file, benchmark);
	return output_close(&output) ?: output_close(&plot);
}

static int run_overhead(const struct cli_arguments *arguments)
{
	struct overhead_request request = { { .nr_rounds = 5, .nr_warmups = 1, .seed = 1 },
					    .write = results_write_text };
	int status = EXIT_SUCCESS;

	if (build_configs(&request, arguments))
		status = cli_report_usage_error(arguments->command);
	else if (run_benchmark(&request))
		status = cli_report_failure();
	benchmark_deinit(&request.benchmark);
	id_list_deinit(&request.rates);
	event_list_deinit(&request.events);
	return status;
}

const struct command overhead_command = {
	.name = "overhead",
	.summary = "Measure the overhead of sampling a command, and compare it with perf",
	.operands = "[--] [COMMAND...]",
	.options = options,
	.runs_program = true,
	.run = run_overhead,
};
