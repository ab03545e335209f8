/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Runs the recorder's threads at a higher priority than their targets. They use little CPU time,
 * but need low latency: samples require stack copies until an unwind table is compiled, and are
 * lost once a ring is full.
 */
#ifndef CAPTURE_THREAD_PRIORITY_H
#define CAPTURE_THREAD_PRIORITY_H

/* A zero-initialized struct represents a priority that has not been raised. */
struct thread_priority {
	bool is_raised;
	int original_nice;
};

/*
 * Lowers the calling thread's nice value if that is permitted and @priority is not raised yet.
 * Threads and processes that it then creates inherit the value.
 */
void thread_priority_raise(struct thread_priority *priority);
/* Undoes thread_priority_raise(). Call it on the same thread. */
void thread_priority_restore(struct thread_priority *priority);

#endif
