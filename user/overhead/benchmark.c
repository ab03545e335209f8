// SPDX-License-Identifier: GPL-2.0-or-later
/* Runs the rounds of the overhead benchmark, and computes the metrics of each configuration. */
#include "overhead/benchmark.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>

#include "base/error.h"
#include "formats/format.h"
#include "profile/quality.h"

const char *const profiler_names[NR_PROFILERS] = { "kflame", "perf", "none" };

static char *const idle_command[] = { "true", NULL };

struct run_result {
	struct benchmark_run times;
	struct quality quality;
	u64 file_size;
};

/* The two runs of a configuration in one round: of idle_command, and of the user's command. */
struct run_pair {
	struct run_result idle;
	struct run_result workload;
};

struct benchmark_state {
	struct benchmark *benchmark;
	char *kflame_path;
	char *recording_path; /* temporary file that each run overwrites */
	sigset_t stop_signals; /* blocked, so that the temporary recording is always deleted */
	unsigned short rng_state[3];
};

void benchmark_deinit(struct benchmark *benchmark)
{
	for (size_t i = 0; i < ARRAY_SIZE(benchmark->options); i++)
		array_deinit(&benchmark->options[i]);
	array_deinit(&benchmark->configs);
}

struct number_text benchmark_config_format_rate(const struct benchmark_config *config)
{
	struct number_text description = { "" };

	if (config->rate)
		snprintf(description.text, sizeof(description.text), " at %.26s Hz",
			 format_count(config->rate).text);
	return description;
}

void benchmark_add_record_options(const struct benchmark *benchmark,
				  const struct benchmark_config *config, argument_list *arguments,
				  struct number_text *rate_text)
{
	*rate_text = format_decimal(config->rate, 0);
	argument_list_add(arguments, (const char *[]){ "-e", config->event, "--call-graph",
						       config->unwinder, NULL });
	if (config->rate)
		argument_list_add(arguments, (const char *[]){ "-F", rate_text->text, NULL });
	array_for_each(option, &benchmark->options[config->profiler])
		*array_push(arguments) = *option;
}

static int read_recording(const char *path, struct run_result *run)
{
	__cleanup_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct profile profile __cleanup(profile_deinit);

	profile_init(&profile);
	if (fd < 0)
		return fail("cannot open its recording %s: %m", path);
	if (format_read(fd, &profile))
		return fail("cannot read its recording %s: %s", path, error_get_message());
	run->file_size = lseek(fd, 0, SEEK_END);
	for (u32 event = 0; event < profile.events.count; event++) {
		struct quality event_quality;

		quality_compute_for_event(&event_quality, &profile, event);
		quality_add_counts(&run->quality, &event_quality);
	}
	return 0;
}

static bool is_interrupted(const struct benchmark_state *state)
{
	sigset_t pending;

	sigpending(&pending);
	sigandset(&pending, &pending, &state->stop_signals);
	return !sigisemptyset(&pending);
}

static int run_config(const struct benchmark_state *state, const struct benchmark_config *config,
		      char *const *command, struct run_result *run)
{
	/* Disable the work that only a report needs, and perf's BPF event thread. */
	const char *const base_arguments[][6] = {
		[PROFILER_KFLAME] = { state->kflame_path, "record", "--quiet", "--no-debug-data" },
		[PROFILER_PERF] = { "perf", "record", "--no-buildid", "--no-buildid-cache",
				    "--no-bpf-event" },
	};
	argument_list arguments __cleanup(argument_list_deinit) = {};
	struct number_text rate_text;
	int result;

	*run = (struct run_result){};
	if (config->profiler != PROFILER_NONE) {
		argument_list_add(&arguments, base_arguments[config->profiler]);
		benchmark_add_record_options(state->benchmark, config, &arguments, &rate_text);
		argument_list_add(&arguments,
				  (const char *[]){ "-o", state->recording_path, "--", NULL });
	}
	result = benchmark_run_command(&run->times, &state->benchmark->run_settings, &arguments,
				       command);
	if (!result && arguments.count && command != idle_command)
		result = read_recording(state->recording_path, run);
	unlink(state->recording_path);
	if (is_interrupted(state))
		return fail("interrupted");
	if (result && arguments.count)
		return fail("%s with %s%s: %s", profiler_names[config->profiler], config->event,
			    benchmark_config_format_rate(config).text, error_get_message());
	return result ? fail("the command failed: %s", error_get_message()) : 0;
}

/*
 * Runs idle_command in each configuration, which also loads each profiler into the page cache.
 * Drops the perf configurations that fail. Returns -1 on any other failure, and otherwise 0.
 */
static int remove_unsupported_configs(const struct benchmark_state *state)
{
	struct benchmark *benchmark = state->benchmark;
	__cleanup_free char *last_reported_event = NULL;
	size_t kept_count = 1;
	struct run_result run;

	for (size_t i = 1; i < benchmark->configs.count; i++) {
		const struct benchmark_config *config = &benchmark->configs.items[i];

		if (!run_config(state, config, idle_command, &run)) {
			benchmark->configs.items[kept_count++] = *config;
		} else if (config->profiler != PROFILER_PERF || is_interrupted(state)) {
			return -1;
		} else if (!last_reported_event ||
			   strcmp(last_reported_event, config->event) != 0) {
			print_notice("skipping %s", error_get_message());
			free(last_reported_event);
			last_reported_event = xstrdup(config->event);
		}
	}
	benchmark->configs.count = kept_count;
	return 0;
}

static void add_metrics(struct benchmark_config *config, const struct run_pair *pair,
			const struct run_pair *baseline)
{
	const struct run_result *workload = &pair->workload;
	double added_cpu = (double)workload->times.cpu - (double)baseline->workload.times.cpu;
	double fixed_cpu = (double)pair->idle.times.cpu - (double)baseline->idle.times.cpu;
	const double values[NR_METRICS] = {
		[METRIC_ELAPSED] = (double)workload->times.elapsed,
		[METRIC_CPU] = (double)workload->times.cpu,
		[METRIC_SLOWDOWN] =
			get_percent(workload->times.elapsed, baseline->workload.times.elapsed) -
			100,
		[METRIC_ADDED_CPU] = added_cpu,
		[METRIC_FIXED_CPU] = fixed_cpu,
		[METRIC_SAMPLE_CPU] =
			(added_cpu - fixed_cpu) / (double)MAX(workload->quality.samples, 1),
		[METRIC_SAMPLES] = (double)workload->quality.samples,
		[METRIC_LOST] = (double)workload->quality.lost,
		[METRIC_TRUNCATED] = (double)workload->quality.truncated,
		[METRIC_BYTES] = (double)workload->file_size,
	};

	for (int i = 0; i < (pair == baseline ? METRIC_SLOWDOWN : NR_METRICS); i++) {
		if (i != METRIC_SAMPLE_CPU || workload->quality.samples)
			running_stats_add(&config->metrics[i], values[i]);
	}
}

static int run_round(struct benchmark_state *state, u64 round)
{
	struct benchmark *benchmark = state->benchmark;
	size_t config_count = benchmark->configs.count;
	__cleanup_free struct run_pair *pairs = XCNEWVEC(struct run_pair, config_count);
	__cleanup_free size_t *order = XCNEWVEC(size_t, config_count);

	for (size_t i = 0; i < config_count; i++) {
		size_t swap_index = nrand48(state->rng_state) % (i + 1);

		order[i] = order[swap_index];
		order[swap_index] = i;
	}
	for (size_t i = 0; i < config_count; i++) {
		const struct benchmark_config *config = &benchmark->configs.items[order[i]];

		if (isatty(STDERR_FILENO))
			fprintf(stderr, ERASE_LINE "kflame: run %llu of %llu\r",
				round * config_count + i + 1, benchmark->nr_rounds * config_count);
		if ((config_count > 1 &&
		     run_config(state, config, idle_command, &pairs[order[i]].idle)) ||
		    run_config(state, config, benchmark->command, &pairs[order[i]].workload))
			return -1;
	}
	for (size_t i = 0; i < config_count; i++)
		add_metrics(&benchmark->configs.items[i], &pairs[i], pairs);
	return 0;
}

static int run_rounds(struct benchmark_state *state)
{
	struct benchmark *benchmark = state->benchmark;
	int result = remove_unsupported_configs(state);
	struct run_result run;

	for (u64 i = 0; !result && i < benchmark->nr_warmups; i++)
		result = run_config(state, benchmark->configs.items, benchmark->command, &run);
	for (u64 round = 0; !result && round < benchmark->nr_rounds; round++)
		result = run_round(state, round);
	if (isatty(STDERR_FILENO))
		fputs(ERASE_LINE, stderr);
	return result;
}

int benchmark_execute(struct benchmark *benchmark)
{
	__cleanup_free char *temp_directory =
		xasprintf("%s/kflame-XXXXXX", getenv("TMPDIR") ?: P_tmpdir);
	__cleanup_free char *kflame_path = realpath("/proc/self/exe", NULL), *path = NULL;
	struct benchmark_state state = {
		benchmark, kflame_path, .rng_state = { 1, benchmark->seed, benchmark->seed >> 16 }
	};
	struct sigaction hangup_action;
	sigset_t old_mask;
	int result;

	if (!kflame_path)
		return fail("cannot resolve /proc/self/exe: %m");
	if (!mkdtemp(temp_directory))
		return fail("cannot create %s: %m", temp_directory);
	path = xasprintf("%s/data", temp_directory);
	state.recording_path = path;
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&state.stop_signals);
	sigaddset(&state.stop_signals, SIGINT);
	sigaddset(&state.stop_signals, SIGTERM);
	/* A blocked signal becomes pending even if it is ignored, as under nohup. */
	if (!sigaction(SIGHUP, NULL, &hangup_action) && hangup_action.sa_handler != SIG_IGN)
		sigaddset(&state.stop_signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &state.stop_signals, &old_mask);
	result = run_rounds(&state);
	rmdir(temp_directory);
	sigprocmask(SIG_SETMASK, &old_mask, NULL);
	return result;
}
