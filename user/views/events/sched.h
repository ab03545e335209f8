/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The views of kflame sched: run time and run queue delay, from recorded time slices. */
#ifndef VIEWS_EVENTS_SCHED_H
#define VIEWS_EVENTS_SCHED_H

#include <stdio.h>

#include "profile/selection.h"

enum sched_order {
	SCHED_BY_MAX,
	SCHED_BY_AVERAGE,
	SCHED_BY_SWITCHES,
	SCHED_BY_RUNTIME,
	NR_SCHED_ORDERS
};

struct sched_options {
	enum sched_order order;
	bool json;
};

/*
 * Writes the run time and delay statistics of each thread to @out. Returns 0, or -1 if @selection
 * has no scheduling event.
 */
int sched_write_latency(FILE *out, const struct selection *selection,
			const struct sched_options *options);
/*
 * Writes each time slice to @out, in order of end time. Returns 0, or -1 if @selection has no
 * scheduling event.
 */
int sched_write_history(FILE *out, const struct selection *selection,
			const struct sched_options *options);

#endif
