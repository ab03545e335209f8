/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs a command once, alone or under a profiler, and times it. */
#ifndef OVERHEAD_BENCHMARK_RUN_H
#define OVERHEAD_BENCHMARK_RUN_H

#include "base/array.h"

typedef ARRAY(const char *) argument_list;

struct benchmark_run_settings {
	bool whole_machine; /* count the CPU time of all tasks, not only of the run's processes */
	/* Nanoseconds to wait before reading the CPU time, for deferred work to finish. */
	u64 pause_ns;
};

/* The times of one run, in nanoseconds. */
struct benchmark_run {
	u64 elapsed; /* elapsed time of the command, without the profiler's startup and exit */
	u64 cpu; /* CPU time of the command and the profiler, including its startup and exit */
};

/*
 * Runs @command prefixed with @profiler_arguments, which may be empty, and stores its times in
 * @run. Output is discarded. Returns 0, or -1 with an error, which quotes the end of stderr if the
 * run failed.
 */
int benchmark_run_command(struct benchmark_run *run, const struct benchmark_run_settings *settings,
			  const argument_list *profiler_arguments, char *const *command);

static inline void argument_list_deinit(argument_list *list)
{
	array_deinit(list);
}

/* Appends the NULL-terminated @arguments to @list, without copying the strings. */
void argument_list_add(argument_list *list, const char *const *arguments);

#endif
