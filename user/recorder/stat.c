// SPDX-License-Identifier: GPL-2.0-or-later
/* Runs counting sessions, reads and scales their counters, and averages repeated runs. */
#include "recorder/stat.h"

#include <poll.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "capture/counting.h"
#include "capture/metadata.h"
#include "recorder/workload.h"

#define TARGET_POLL_INTERVAL_MS 100

/* The count of each event, on one CPU if stat_options.per_cpu is set and otherwise on all. */
struct totals {
	int cpu; /* CPU number, or -1 for the sum of all CPUs */
	struct scaled_count counts[KFLAME_MAX_EVENTS];
	struct running_stats run_stats[KFLAME_MAX_EVENTS];
};

struct stat_state {
	const struct stat_options *options;
	struct output *output;
	ARRAY(struct totals) totals;
	struct stat_times times;
	struct counter_value *previous_values; /* indexed by CPU and then by event */
	int command_status;
	bool interrupted;
};

/* Returns the totals for @cpu, which is at @index among the counted CPUs. Adds them if needed. */
static struct totals *get_totals(struct stat_state *state, size_t index, int cpu)
{
	if (!state->options->per_cpu)
		index = 0;
	if (index == state->totals.count)
		*array_push(&state->totals) = (struct totals){ state->options->per_cpu ? cpu : -1 };
	return &state->totals.items[index];
}

/* Sets the totals to the increase of each counter since the previous call. Returns 0 or -1. */
static int read_counters(struct stat_state *state, struct counting *counting)
{
	size_t nr_events = state->options->capture.events.specs.count,
	       nr_cpus = counting->cpus.ids.count;

	if (!state->previous_values)
		state->previous_values =
			XCNEWVEC(struct counter_value, MAX(nr_cpus, 1) * nr_events);
	array_for_each(totals, &state->totals)
		memset(totals->counts, 0, sizeof(totals->counts));
	for (size_t i = 0; i < MAX(nr_cpus, 1) * nr_events; i++) {
		int cpu = nr_cpus ? (int)counting->cpus.ids.items[i / nr_events] : -1;
		struct totals *totals = get_totals(state, i / nr_events, cpu);
		struct counter_value current_value;

		if (counting_read(counting, i % nr_events, cpu, &current_value))
			return -1;
		scaled_count_add(&totals->counts[i % nr_events], &state->previous_values[i],
				 &current_value);
		state->previous_values[i] = current_value;
	}
	return 0;
}

/*
 * Writes the totals, which cover @elapsed_ns. @end_seconds is the end of the interval since the
 * start of the run, or 0 for the totals of a complete run.
 */
static void write_totals(const struct stat_state *state, double elapsed_ns, double end_seconds)
{
	array_for_each(totals, &state->totals) {
		struct stat_block block = { totals->counts,
					    state->options->run_count > 1 ? totals->run_stats :
									    NULL,
					    elapsed_ns, end_seconds, totals->cpu };

		stat_write_block(&state->options->view, &block);
	}
}

/* Writes the interval that began at *@interval_start, and sets that to the current time. */
static int write_interval(struct stat_state *state, struct counting *counting, u64 start_time,
			  u64 *interval_start)
{
	u64 now = clock_get_ns(CLOCK_MONOTONIC);

	if (read_counters(state, counting))
		return -1;
	write_totals(state, (double)(now - *interval_start),
		     (double)(now - start_time) / NSEC_PER_SEC);
	*interval_start = now;
	return output_flush(state->output);
}

/* Starts the counters and the command, and counts until @workload ends. Returns 0 or -1. */
static int count_until_end(struct stat_state *state, struct counting *counting,
			   struct workload *workload)
{
	u64 interval_ns = state->options->interval_ms * NSEC_PER_MSEC, start_time, interval_start,
	    deadline;

	start_time = clock_get_ns(CLOCK_MONOTONIC);
	if (counting_start(counting) || workload_start(workload, false))
		return -1;
	for (interval_start = start_time, deadline = start_time + interval_ns;
	     !workload_has_ended(workload);) {
		u64 now = clock_get_ns(CLOCK_MONOTONIC), timeout_ms = TARGET_POLL_INTERVAL_MS;

		if (interval_ns && now >= deadline) {
			deadline += (now - deadline) / interval_ns * interval_ns + interval_ns;
			if (write_interval(state, counting, start_time, &interval_start))
				return -1;
			continue;
		}
		if (interval_ns)
			timeout_ms = MIN(timeout_ms, howmany(deadline - now, NSEC_PER_MSEC));
		if (poll(&(struct pollfd){ workload->signal_fd, POLLIN }, 1, (int)timeout_ms))
			workload_read_signals(workload);
	}
	running_stats_add(&state->times.elapsed,
			  (double)(clock_get_ns(CLOCK_MONOTONIC) - start_time) / NSEC_PER_SEC);
	if (counting_stop(counting, print_notice))
		return -1;
	return interval_ns ? write_interval(state, counting, start_time, &interval_start) :
			     read_counters(state, counting);
}

/* Runs @command once in a new session, and stores its counts in the totals. Returns 0 or -1. */
static int count_once(struct stat_state *state, char **command)
{
	struct counting counting = { .client.device_fd = -1 };
	struct workload workload;
	int result = workload_init(&workload, command, &state->options->capture) ?:
			     counting_init(&counting, &state->options->capture)	 ?:
			     count_until_end(state, &counting, &workload);

	counting_deinit(&counting);
	if (result)
		workload_wait_after_error(&workload, error_get_message());
	workload_terminate(&workload);
	state->command_status = workload_get_exit_status(&workload);
	state->interrupted = workload.interrupted;
	workload_deinit(&workload);
	free(state->previous_values);
	state->previous_values = NULL;
	return result;
}

/* Adds the latest run's counts to the statistics, and replaces them by the means of all runs. */
static void update_means(struct stat_state *state)
{
	array_for_each(totals, &state->totals) {
		for (size_t i = 0; i < state->options->capture.events.specs.count; i++) {
			if (scaled_count_is_known(&totals->counts[i]))
				running_stats_add(&totals->run_stats[i], totals->counts[i].value);
			totals->counts[i].value = totals->run_stats[i].mean;
		}
	}
}

static double get_seconds_per_run(struct timeval time, double run_count)
{
	return ((double)time.tv_sec + (double)time.tv_usec / 1e6) / run_count;
}

/* Repeats the run run_count times, and writes the totals unless intervals were written. */
static int count_all_runs(struct stat_state *state, char **command)
{
	__cleanup_free char *target = metadata_format_target(&state->options->capture, command);
	struct stat_times *times = &state->times;
	struct rusage usage;

	while (times->elapsed.count < (double)state->options->run_count && !state->interrupted) {
		if (count_once(state, command))
			return -1;
		update_means(state);
	}
	if (state->options->interval_ms)
		return 0;
	getrusage(RUSAGE_CHILDREN, &usage);
	times->user = state->options->capture.children ?
			      get_seconds_per_run(usage.ru_utime, times->elapsed.count) :
			      -1;
	times->system = get_seconds_per_run(usage.ru_stime, times->elapsed.count);
	stat_write_heading(&state->options->view, target, (unsigned int)times->elapsed.count);
	write_totals(state, times->elapsed.mean * NSEC_PER_SEC, 0);
	stat_write_times(&state->options->view, times);
	return 0;
}

int stat_count_events(const struct stat_options *options, char **command, struct output *output,
		      int *command_status)
{
	struct stat_state state = { options, output };
	int result = count_all_runs(&state, command);

	*command_status = state.command_status;
	array_deinit(&state.totals);
	return result;
}
