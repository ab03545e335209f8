/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The report view: a ranked table of weights for each event, with optional call graphs. */
#ifndef VIEWS_REPORT_REPORT_H
#define VIEWS_REPORT_REPORT_H

#include <stdio.h>

#include "analysis/call_graph.h"
#include "profile/selection.h"

#define REPORT_DEFAULT_GRAPH_PERCENT 0.5 /* default for graph_min_percent */

struct report_options {
	enum sort_key keys[NR_SORT_KEYS]; /* sort keys, in column order */
	size_t nr_keys; /* 0 selects those of comm, dso and symbol that the input has */
	bool children; /* also show inclusive weights, and rank by them */
	bool show_samples;
	bool quiet; /* omit the heading and column titles */
	bool json;
	double min_percent; /* rows below this percentage of the total weight are omitted */
	u64 max_rows; /* 0 for no limit */
	bool graph; /* show a call graph for each row */
	enum graph_order graph_order;
	double graph_min_percent; /* call graph branches below this percentage are omitted */
};

/*
 * Appends the sort keys in @list, such as "comm,dso,symbol", to @options, skipping duplicates.
 * Returns 0, or -1 with an error set if a key is unknown.
 */
int report_add_keys(struct report_options *options, const char *list);

/*
 * Checks the sort keys of @options against @profile, or sets the default keys if there are none.
 * Returns 0, or -1 with an error set if a key requires a field that is missing from @profile.
 */
int report_finalize_keys(struct report_options *options, const struct profile *profile);

/* Writes a table for each event of @selection to @out. Returns 0, or -1 with an error set. */
int report_write(FILE *out, const struct selection *selection,
		 const struct report_options *requested_options);

#endif
