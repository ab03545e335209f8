/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Level 1 of the vendors' top-down analysis, which divides a core's issue slots into four
 * categories.
 */
#ifndef EVENTS_TOPDOWN_H
#define EVENTS_TOPDOWN_H

#include "events/counter_value.h"

enum topdown_share {
	TOPDOWN_RETIRING,
	TOPDOWN_BAD_SPECULATION,
	TOPDOWN_FRONTEND_BOUND,
	TOPDOWN_BACKEND_BOUND,
	NR_TOPDOWN_SHARES
};

extern const char *const topdown_names[NR_TOPDOWN_SHARES];

struct topdown {
	const struct topdown_method *method;
	size_t first_event_index; /* index of the method's first event in the event list */
	double width; /* issue slots per cycle, if the method needs it */
};

/*
 * Selects the method for this processor, and adds its events to @events. @sums_all_cpus is true if
 * the counts will be totals over all CPUs. Returns 0, or -1 with an error set.
 */
int topdown_init(struct topdown *topdown, struct event_list *events, bool sums_all_cpus);

/*
 * Computes @shares, each from 0 to 1, from the @counts of @events. Returns false if an event was
 * not counted or a share is undefined.
 */
bool topdown_compute(const struct topdown *topdown, const struct event_list *events,
		     const struct scaled_count *counts, double shares[NR_TOPDOWN_SHARES]);

#endif
