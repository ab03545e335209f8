/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Collects which programs and allocators the malloc event could not observe, and why. */
#ifndef CAPTURE_SOURCE_MALLOC_STATUS_H
#define CAPTURE_SOURCE_MALLOC_STATUS_H

#include "base/array.h"
#include "uapi/kflame_heap.h"

struct malloc_program {
	char *name;
	u64 exec_count; /* number of times that it was executed */
	u64 start_count; /* number of times that the library started in it */
	enum kflame_heap_state exec_state; /* highest KFLAME_HEAP_EXEC_* state reported */
};

struct malloc_status {
	ARRAY(struct malloc_program) programs;
	ARRAY(char *) problems; /* distinct notices about allocators */
	ARRAY(u32) pids_with_missed_frees;
};

void malloc_status_deinit(struct malloc_status *status);

/* Adds a @record from the process @pid, whose thread has the name @comm. */
void malloc_status_add(struct malloc_status *status, const struct kflame_heap_status *record,
		       u32 pid, const char *comm);
/*
 * Returns whether the process @pid freed blocks without reporting it, so that a span without an end
 * does not prove a leak.
 */
bool malloc_status_missed_frees(const struct malloc_status *status, u32 pid);
/* Calls @emit with the text of each notice. */
void malloc_status_describe(const struct malloc_status *status,
			    void (*emit)(void *context, const char *text), void *context);

#endif
