/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A thread that compiles unwind tables, so that draining never waits for one. */
#ifndef CAPTURE_BINARIES_TABLE_COMPILER_H
#define CAPTURE_BINARIES_TABLE_COMPILER_H

#include <pthread.h>
#include <sys/queue.h>

#include "unwind/cfi.h"

struct compile_job {
	const struct cfi *cfi;
	struct kflame_table *table; /* the result; the caller that dequeues the job frees it */
	STAILQ_ENTRY(compile_job) queue;
};

struct table_compiler {
	pthread_t thread;
	int done_fd; /* eventfd, readable when table_compiler_get_finished() may have a job */
	pthread_mutex_t lock; /* protects the members below */
	pthread_cond_t changed; /* signaled when a job is submitted or @stopping is set */
	STAILQ_HEAD(, compile_job) pending, done;
	bool stopping;
};

/* Starts the thread. Returns 0 or -1. */
int table_compiler_init(struct table_compiler *compiler);
/* Stops the thread, and discards the pending jobs and the tables that were not dequeued. */
void table_compiler_deinit(struct table_compiler *compiler);

/* Queues @job, which must stay valid until it is dequeued or @compiler is deinitialized. */
void table_compiler_submit(struct table_compiler *compiler, struct compile_job *job);
/* Dequeues a finished job without waiting. Returns NULL if there is none. */
struct compile_job *table_compiler_get_finished(struct table_compiler *compiler);

#endif
