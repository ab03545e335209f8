/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Trace events: built-in events for system calls, lock waits, block I/O and memory allocation. */
#ifndef EVENTS_TRACE_EVENTS_H
#define EVENTS_TRACE_EVENTS_H

#include "events/event_catalog.h"
#include "events/event_spec.h"
#include "uapi/kflame_fields.h"

#define SYSCALL_EVENT "syscalls"
#define FUTEX_EVENT "futex-wait"
#define LOCK_EVENT "lock-wait"
#define NO_LOCK_EVENT_REASON \
	"this kernel does not have the lock contention tracepoints of Linux 5.19"
#define BLOCK_EVENT "block-io"
#define REMAPPED_BLOCK_EVENT "block-io-remapped" /* added with its first sample */
#define SLAB_EVENT "kmem-slab"
#define PAGES_EVENT "kmem-pages"
#define MALLOC_EVENT "malloc"

/*
 * Name suffixes of the second event that the recorder derives from each event with begin and end
 * records.
 */
#define BYTES_SUFFIX "-bytes"
#define HELD_SUFFIX "-held"

static inline bool is_derived_event_name(const char *name)
{
	const char *suffix = strrchr(name, '-') ?: "";

	return !strcmp(suffix, BYTES_SUFFIX) || !strcmp(suffix, HELD_SUFFIX);
}

#define DEFAULT_BYTE_PERIOD 65536

struct syscall_selection {
	const char *list; /* system call patterns: see syscall_list_contains() */
	enum kflame_syscall_mode mode;
	u64 min_duration; /* nanoseconds; shorter calls are omitted */
};

/* Adds a "syscalls" event for @selection to @list. Returns 0, or -1 with an error set. */
int trace_events_add_syscalls(struct event_list *list, const struct syscall_selection *selection);

/* Returns the name of @op, an enum kflame_block_op, or "other" for any other value. */
const char *get_block_op_name(unsigned int op);

/*
 * Adds the trace event @name to @list. Returns 0, 1 if @name is not a trace event, or -1 with an
 * error set.
 */
int trace_events_parse(struct event_list *list, const char *name);
/* Calls @visit with @context for each trace event. */
void trace_events_list(catalog_visit_fn *visit, void *context);

#endif
