/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The call graph of a ranking's row: its call paths, merged by label. */
#ifndef ANALYSIS_CALL_GRAPH_H
#define ANALYSIS_CALL_GRAPH_H

#include "analysis/ranking.h"

#define ELIDED_NAME "[repeated frames omitted]"

enum graph_order {
	GRAPH_CALLER, /* each caller, followed by its callees */
	GRAPH_CALLEE, /* each function, followed by its callers */
};

struct graph_line {
	u64 weight;
	u32 label;
	u32 depth; /* nesting level; the parent is the nearest earlier line at @depth - 1 */
	bool is_first; /* first of its siblings, which are sorted heaviest first */
	bool is_last; /* last of its siblings */
	bool is_elided; /* represents frames that earlier graphs have shown */
};

struct call_graph {
	const struct ranking *ranking;
	enum graph_order order;
	double min_percent; /* branches below this percentage of the total weight are omitted */
	ARRAY(struct graph_line) lines;
	bool *is_traced; /* for each node, whether a graph has had a line for it */
	size_t repeat_count; /* number of lines whose nodes had all been traced before */
	/*
	 * For each node, the weight of the stacks through it that end in the row. NULL unless the
	 * order is GRAPH_CALLER and the ranking excludes children.
	 */
	u64 *reaching_weights;
};

void call_graph_init(struct call_graph *graph, const struct ranking *ranking,
		     enum graph_order order, double min_percent);
void call_graph_deinit(struct call_graph *graph);

/*
 * Replaces @graph->lines with the call graph of @row. Each frame of a stack has a row whose graph
 * repeats that stack, so repeated lines are elided beyond a limit, to keep the total size of all
 * graphs linear.
 */
void call_graph_build_lines(struct call_graph *graph, const struct ranking_row *row);

/* Marks all nodes as untraced. Call it before building the graphs of the same rows again. */
void call_graph_reset_repeats(struct call_graph *graph);

static inline const char *call_graph_get_name(const struct call_graph *graph,
					      const struct graph_line *line)
{
	return line->is_elided ? ELIDED_NAME :
				 label_get_name(&graph->ranking->tree.labels, line->label);
}

#endif
