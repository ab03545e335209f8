/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Identifies the kernel frames that exist only because the profiler runs, and removes them. */
#ifndef CAPTURE_DECODE_PROFILER_FRAMES_H
#define CAPTURE_DECODE_PROFILER_FRAMES_H

#include "base/base.h"

#define PROFILER_SAMPLE UINT32_MAX

enum frame_role : u8 {
	ROLE_NONE,
	ROLE_INTERRUPT_ENTRY,
	ROLE_SCHEDULER_ENTRY,
	ROLE_DISPATCHER, /* calls the probes of a tracepoint, which may belong to other tracers */
	ROLE_DELIVERY, /* kernel code that delivers one of the session's events to the module */
	ROLE_MODULE, /* code of the kflame module */
	FIRST_PROFILER_ROLE = ROLE_DISPATCHER,
};

/* The kinds of event that are delivered to the module through dedicated kernel code. */
enum delivery_path {
	DELIVERY_TRACEPOINT = 1 << 0,
	DELIVERY_UPROBE = 1 << 1,
};

struct stack_trie;

/* Returns the role of the kernel function @name in a session with @paths (enum delivery_path). */
enum frame_role profiler_frames_get_role(const char *name, u32 paths);

/*
 * Returns @stack without the profiler's frames, or PROFILER_SAMPLE if the sampled code ran for the
 * profiler. Code that interrupts or preempts the profiler is kept. @is_periodic is true for a
 * sample of a clock or a counter, and false for one that records a single occurrence of an event.
 */
u32 profiler_frames_remove(struct stack_trie *trie, u32 stack, bool is_periodic);

#endif
