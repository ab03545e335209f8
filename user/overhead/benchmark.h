/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Measures the overhead of profilers on a command, in rounds of runs in random order. */
#ifndef OVERHEAD_BENCHMARK_H
#define OVERHEAD_BENCHMARK_H

#include "base/number_format.h"
#include "overhead/confidence.h"
#include "overhead/benchmark_run.h"
#include "uapi/kflame.h"

enum profiler {
	PROFILER_KFLAME,
	PROFILER_PERF,
	PROFILER_NONE,
	NR_PROFILERS
};

/* Times are in nanoseconds. */
enum benchmark_metric {
	METRIC_ELAPSED,
	METRIC_CPU,
	METRIC_SLOWDOWN, /* percent */
	METRIC_ADDED_CPU,
	METRIC_FIXED_CPU, /* CPU time added to a command that does nothing */
	METRIC_SAMPLE_CPU, /* added minus fixed CPU time, per sample */
	METRIC_SAMPLES,
	METRIC_LOST,
	METRIC_TRUNCATED,
	METRIC_BYTES, /* size of the recording */
	NR_METRICS
};

/* One configuration: a profiler and its sampling settings, with the results. */
struct benchmark_config {
	enum profiler profiler;
	const char *event;
	const char *unwinder;
	u64 rate; /* in Hz, or 0 if the event has no sampling frequency */
	struct running_stats metrics[NR_METRICS];
	struct kflame_stage_times stage_times; /* zero unless the stages were timed */
};

struct benchmark {
	char *const *command;
	struct benchmark_run_settings run_settings;
	argument_list
		options[PROFILER_NONE]; /* additional record options, indexed by enum profiler */
	u64 nr_rounds;
	u64 nr_warmups;
	u64 seed;
	ARRAY(struct benchmark_config) configs; /* the first is the baseline, with no profiler */
};

extern const char *const profiler_names[NR_PROFILERS];

void benchmark_deinit(struct benchmark *benchmark);

/* Returns " at N Hz", or an empty string if @config has no rate. */
struct number_text benchmark_config_format_rate(const struct benchmark_config *config);

/*
 * Appends the record options for @config to @arguments. One argument points into @rate_text, which
 * must outlive the list.
 */
void benchmark_add_record_options(const struct benchmark *benchmark,
				  const struct benchmark_config *config, argument_list *arguments,
				  struct number_text *rate_text);

/*
 * Runs all rounds, and fills in the metrics of each configuration. Drops, with a notice, the
 * configurations that perf cannot run. Returns 0, or -1 with an error.
 */
int benchmark_execute(struct benchmark *benchmark);

#endif
