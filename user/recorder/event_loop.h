/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The loop that waits for samples and drains them, for every command that samples. */
#ifndef RECORDER_EVENT_LOOP_H
#define RECORDER_EVENT_LOOP_H

#include "capture/capture.h"
#include "recorder/workload.h"

struct event_loop {
	/* Dereferenced in each iteration, so after_drain() may replace the capture. */
	struct capture *const *capture;
	int fd; /* descriptor that ends a wait when it is readable, or -1 */
	struct workload *workload; /* its signals are read when @fd is readable; or NULL */
	unsigned int timeout_ms; /* maximum duration of each wait */
	const u64 *deadline; /* a CLOCK_MONOTONIC time in ns that also ends a wait; or NULL */

	/* The arguments of capture_drain(). */
	void (*on_samples)(void *context, const struct sample *samples, size_t count);
	void *samples_context;

	/* Called before each wait. Returns true to end the loop. */
	bool (*is_done)(void *context);
	/* Optional. Called after each wait, before the drain. */
	void (*before_drain)(void *context);
	/* Optional. Called after each drain. Returns 0, or -1 to end the loop with an error. */
	int (*after_drain)(void *context, bool fd_is_readable);
	void *context; /* passed to is_done(), before_drain() and after_drain() */
};

/*
 * Waits and drains until @loop->is_done() returns true. The caller starts the capture before, and
 * stops it and drains it a last time afterwards. Returns 0, or -1 if after_drain() failed.
 */
int event_loop_run(const struct event_loop *loop);

#endif
