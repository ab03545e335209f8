// SPDX-License-Identifier: GPL-2.0-or-later
/* Construction of the call graph of a ranking's row, by merging call tree nodes by label. */
#include "analysis/call_graph.h"

#include "base/number_format.h"

/*
 * Once there are MAX_REPEAT_COUNT repeated lines in total, a path has at most MAX_REPEAT_DEPTH
 * consecutive ones. A line is repeated if earlier lines have covered all of its nodes.
 */
#define MAX_REPEAT_COUNT 20000
#define MAX_REPEAT_DEPTH 4

/* A call tree node, with its contribution to the row's weight. */
struct weighted_node {
	u32 node;
	u32 label;
	u64 weight;
};

typedef ARRAY(struct weighted_node) weighted_node_array;

/* A line that has not been expanded yet, and the nodes that it merges. */
struct branch {
	struct graph_line line;
	struct weighted_node *weighted_nodes;
	size_t count;
	u32 repeat_depth; /* number of consecutive repeated lines among its nearest ancestors */
};

typedef ARRAY(struct branch) branch_array;

void call_graph_init(struct call_graph *graph, const struct ranking *ranking,
		     enum graph_order order, double min_percent)
{
	*graph = (struct call_graph){ .ranking = ranking,
				      .order = order,
				      .min_percent = min_percent };
	graph->is_traced = XCNEWVEC(bool, ranking->tree.nodes.count);
	if (order == GRAPH_CALLER && !ranking->children)
		graph->reaching_weights = XCNEWVEC(u64, ranking->tree.nodes.count);
}

void call_graph_deinit(struct call_graph *graph)
{
	free(graph->reaching_weights);
	free(graph->is_traced);
	array_deinit(&graph->lines);
}

void call_graph_reset_repeats(struct call_graph *graph)
{
	memset(graph->is_traced, 0, graph->ranking->tree.nodes.count * sizeof(bool));
	graph->repeat_count = 0;
}

static void add_weighted_node(const struct call_graph *graph, weighted_node_array *weighted_nodes,
			      u32 node, u64 weight)
{
	if (weight)
		*array_push(weighted_nodes) =
			(struct weighted_node){ node, graph->ranking->tree.nodes.items[node].label,
						weight };
}

static void add_callees(const struct call_graph *graph, weighted_node_array *weighted_nodes,
			u32 parent)
{
	const struct tree_node *nodes = graph->ranking->tree.nodes.items;

	for (u32 id = nodes[parent].first_child; id; id = nodes[id].next_sibling)
		add_weighted_node(graph, weighted_nodes, id,
				  graph->reaching_weights ? graph->reaching_weights[id] :
							    nodes[id].total);
}

/* Appends the callees of @weighted_node for GRAPH_CALLER, or its caller for GRAPH_CALLEE. */
static void add_successors(const struct call_graph *graph, weighted_node_array *weighted_nodes,
			   const struct weighted_node *weighted_node)
{
	const struct tree_node *nodes = graph->ranking->tree.nodes.items;
	u32 caller = nodes[weighted_node->node].parent;

	if (graph->order == GRAPH_CALLER)
		add_callees(graph, weighted_nodes, weighted_node->node);
	else if (nodes[caller].parent) /* the root's children are groups, not frames */
		add_weighted_node(graph, weighted_nodes, caller, weighted_node->weight);
}

static int compare_node_labels(const void *a, const void *b)
{
	return COMPARE(((const struct weighted_node *)a)->label,
		       ((const struct weighted_node *)b)->label);
}

static int compare_branches(const void *left, const void *right, void *labels)
{
	const struct graph_line *a = &((const struct branch *)left)->line;
	const struct graph_line *b = &((const struct branch *)right)->line;

	return COMPARE(a->weight, b->weight) ?: label_compare(labels, b->label, a->label);
}

/*
 * Merges @weighted_nodes by label into branches, and pushes those that reach min_percent onto
 * @pending, with the heaviest on top. Empties @weighted_nodes.
 */
static void push_branches(const struct call_graph *graph, branch_array *pending,
			  weighted_node_array *weighted_nodes, u32 depth, u32 repeat_depth)
{
	size_t start_index = pending->count, count;

	array_sort(weighted_nodes, compare_node_labels);
	for (size_t i = 0; i < weighted_nodes->count; i += count) {
		const struct weighted_node *first = &weighted_nodes->items[i];
		struct graph_line line = { .label = first->label, .depth = depth };

		for (count = 0;
		     i + count < weighted_nodes->count && first[count].label == line.label; count++)
			line.weight += first[count].weight;
		if (get_percent(line.weight, ranking_get_total(graph->ranking)) >=
		    graph->min_percent)
			*array_push(pending) =
				(struct branch){ line, XDUPVEC(struct weighted_node, first, count),
						 count, repeat_depth };
	}
	weighted_nodes->count = 0;
	if (pending->count == start_index)
		return;
	qsort_r(pending->items + start_index, pending->count - start_index, sizeof(struct branch),
		compare_branches, (void *)&graph->ranking->tree.labels);
	pending->items[start_index].line.is_last = true;
	pending->items[pending->count - 1].line.is_first = true;
}

/*
 * With @accumulate, adds the self weight of each site of @row to the reaching weight of the site
 * and its ancestors. Without it, resets those weights to 0.
 */
static void update_reaching_weights(struct call_graph *graph, const struct ranking_row *row,
				    bool accumulate)
{
	const struct tree_node *nodes = graph->ranking->tree.nodes.items;

	for (u32 site = row->first_site; site; site = graph->ranking->next_site[site]) {
		for (u32 id = site; id; id = nodes[id].parent)
			graph->reaching_weights[id] =
				accumulate ? graph->reaching_weights[id] + nodes[site].self : 0;
	}
}

static void add_sites(const struct call_graph *graph, weighted_node_array *weighted_nodes,
		      const struct ranking_row *row)
{
	const struct ranking *ranking = graph->ranking;

	for (u32 site = row->first_site; site; site = ranking->next_site[site]) {
		const struct tree_node *node = &ranking->tree.nodes.items[site];

		add_weighted_node(graph, weighted_nodes, site,
				  ranking->children ? node->total : node->self);
	}
}

/* Marks the nodes of @branch as traced, and returns whether they all were already. */
static bool mark_traced(struct call_graph *graph, const struct branch *branch)
{
	bool is_repeat = true;

	for (size_t i = 0; i < branch->count; i++) {
		is_repeat &= graph->is_traced[branch->weighted_nodes[i].node];
		graph->is_traced[branch->weighted_nodes[i].node] = true;
	}
	return is_repeat;
}

static bool is_repeated_chain(const struct call_graph *graph,
			      const weighted_node_array *weighted_nodes)
{
	return weighted_nodes->count == 1 && graph->is_traced[weighted_nodes->items[0].node];
}

/* Advances the only entry of @weighted_nodes to the last node of its chain of repeats. */
static void skip_repeated_chain(const struct call_graph *graph, weighted_node_array *weighted_nodes)
{
	struct weighted_node last;

	do {
		last = weighted_nodes->items[--weighted_nodes->count];
		add_successors(graph, weighted_nodes, &last);
	} while (is_repeated_chain(graph, weighted_nodes));
	weighted_nodes->count = 0;
	*array_push(weighted_nodes) = last;
}

/*
 * Appends the line of @branch to the graph, and pushes its child branches onto @pending.
 * @weighted_nodes is scratch space.
 */
static void trace_branch(struct call_graph *graph, struct branch *branch, branch_array *pending,
			 weighted_node_array *weighted_nodes)
{
	bool is_repeat = mark_traced(graph, branch);
	bool is_elided = is_repeat && graph->repeat_count >= MAX_REPEAT_COUNT &&
			 branch->repeat_depth >= MAX_REPEAT_DEPTH;

	graph->repeat_count += is_repeat;
	for (size_t i = 0; i < branch->count; i++)
		add_successors(graph, weighted_nodes, &branch->weighted_nodes[i]);
	/* A graph from the roots down to its row has untraced nodes below its repeats. */
	if (graph->reaching_weights)
		is_elided &= is_repeated_chain(graph, weighted_nodes);
	if (is_elided && graph->reaching_weights)
		skip_repeated_chain(graph, weighted_nodes);
	else if (is_elided)
		weighted_nodes->count = 0;
	branch->line.is_elided = is_elided;
	*array_push(&graph->lines) = branch->line;
	push_branches(graph, pending, weighted_nodes, branch->line.depth + 1,
		      is_repeat && !is_elided ? branch->repeat_depth + 1 : 0);
}

/* Uses an explicit stack, because call stacks can be too deep for recursion. */
void call_graph_build_lines(struct call_graph *graph, const struct ranking_row *row)
{
	weighted_node_array weighted_nodes = {};
	branch_array pending = {};

	graph->lines.count = 0;
	if (get_percent(ranking_get_weight(graph->ranking, row),
			ranking_get_total(graph->ranking)) < graph->min_percent)
		return;
	if (graph->reaching_weights) {
		update_reaching_weights(graph, row, true);
		add_callees(graph, &weighted_nodes, row->group + 1);
	} else {
		add_sites(graph, &weighted_nodes, row);
	}
	push_branches(graph, &pending, &weighted_nodes, 0, 0);
	while (pending.count) {
		struct branch branch = pending.items[--pending.count];

		trace_branch(graph, &branch, &pending, &weighted_nodes);
		free(branch.weighted_nodes);
	}
	if (graph->reaching_weights)
		update_reaching_weights(graph, row, false);
	array_deinit(&pending);
	array_deinit(&weighted_nodes);
}
