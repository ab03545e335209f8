// SPDX-License-Identifier: GPL-2.0-or-later
/* Raises and restores the calling thread's priority through its nice value. */
#include "capture/thread_priority.h"

#include <sys/resource.h>

/* The scheduler then gives the thread the share of nine threads at the original nice value. */
#define NICE_DECREMENT 10

void thread_priority_raise(struct thread_priority *priority)
{
	if (priority->is_raised)
		return;
	*priority = (struct thread_priority){ true, getpriority(PRIO_PROCESS, 0) };
	/* Without CAP_SYS_NICE this fails, and the module throttles stack copies for longer. */
	setpriority(PRIO_PROCESS, 0, priority->original_nice - NICE_DECREMENT);
}

void thread_priority_restore(struct thread_priority *priority)
{
	if (priority->is_raised)
		setpriority(PRIO_PROCESS, 0, priority->original_nice);
	priority->is_raised = false;
}
