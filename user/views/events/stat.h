/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Counter values in the formats of perf stat: a table, separated values, or JSON lines. */
#ifndef VIEWS_EVENTS_STAT_H
#define VIEWS_EVENTS_STAT_H

#include <stdio.h>

#include "events/topdown.h"

struct stat_view {
	FILE *out;
	const struct event_list *events;
	const struct topdown *topdown; /* NULL unless top-down metrics are shown */
	const char *separator; /* field separator for CSV output, or NULL */
	bool json;
};

/* The counts of all events over one time interval. */
struct stat_block {
	const struct scaled_count *counts; /* indexed by event */
	const struct running_stats *run_stats; /* per event; NULL unless runs were repeated */
	double elapsed; /* nanoseconds */
	double interval_end; /* seconds since the start; 0 unless intervals are printed */
	int cpu; /* CPU number, or -1 for the sum over all CPUs */
};

/* Wall-clock and CPU times, in seconds. */
struct stat_times {
	struct running_stats elapsed;
	double user; /* negative if no command was run */
	double system;
};

/* Writes the heading that names @target. Does nothing for CSV and JSON output. */
void stat_write_heading(const struct stat_view *view, const char *target, unsigned int run_count);
/* Writes a row for each event in @block, followed by any top-down metrics. */
void stat_write_block(const struct stat_view *view, const struct stat_block *block);
/* Writes the footer with @times. Does nothing for CSV and JSON output. */
void stat_write_times(const struct stat_view *view, const struct stat_times *times);

#endif
