/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Runs jobs in parallel in child processes. The jobs parse untrusted files with libraries, so a
 * crash or an infinite loop must fail only that job.
 */
#ifndef DEBUGINFO_WORKER_POOL_H
#define DEBUGINFO_WORKER_POOL_H

#include <stdio.h>

#include "base/cursor.h"

struct job_set {
	size_t count;
	void *context;
	/* Runs job @job_index in a child process, and writes its result to @out. */
	void (*run)(void *context, size_t job_index, FILE *out);
	/*
	 * Called in the parent for each job, in order. @result has the bytes that run() wrote, or
	 * is NULL if the job failed.
	 */
	void (*finish)(void *context, size_t job_index, struct cursor *result);
};

/*
 * Runs all @jobs. The caller must be single-threaded. Returns 0, or -1 with an error if no child
 * can start, or if SIGINT or SIGTERM kills one. finish() is then called only for completed jobs.
 */
int worker_pool_run(const struct job_set *jobs);

#endif
