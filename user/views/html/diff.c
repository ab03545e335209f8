// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The HTML report of a diff. It contains the results of the significance tests, so its script runs
 * none.
 */
#include "views/html/data.h"

/* Flags in the "real" column: which changes of a node are significant. */
enum {
	SIGNIFICANT_TOTAL = 1 << 0,
	SIGNIFICANT_SELF = 1 << 1,
};

/* A call graph edge: the stacks in which @caller directly calls @callee. */
struct call {
	u32 caller; /* label id */
	u32 callee; /* label id */
	u32 recursion_depth; /* occurrences of this call on the current traversal path */
	struct weight_sum total[NR_SIDES];
};

struct call_table {
	ARRAY(struct call) calls;
	struct hash_index index;
	struct call key; /* lookup key for is_same_call() */
};

static void add_nodes(struct html_data *data, struct json_object *object, const struct diff *diff,
		      const u32 *node_indexes)
{
	static const char *const side_names[NR_SIDES] = { "before", "after" };
	__cleanup_free u32 *node_ids = XNEWVEC(u32, diff->tree.nodes.count);
	struct json_object *factors = json_add_array(object, "factors");

	for (u32 id = 0; id < diff->tree.nodes.count; id++)
		node_ids[node_indexes[id]] = id;
	for (enum comparison_side side = BEFORE; side < NR_SIDES; side++) {
		json_object_array_add(factors,
				      json_object_new_double(diff->node_test.factors[side]));
		for (u32 i = 0; i < diff->tree.nodes.count; i++)
			html_data_put_value(data,
					    diff->weights.items[node_ids[i]].self[side].weight);
		html_data_end_column(data, object, side_names[side]);
	}
	for (u32 i = 0; i < diff->tree.nodes.count; i++) {
		const struct diff_weights *weights = &diff->weights.items[node_ids[i]];

		html_data_put_value(
			data,
			compute_change(&diff->node_test, weights->total).is_significant *
					SIGNIFICANT_TOTAL |
				compute_change(&diff->node_test, weights->self).is_significant *
					SIGNIFICANT_SELF);
	}
	html_data_end_column(data, object, "real");
}

static bool is_same_call(const void *key, u32 id)
{
	const struct call_table *table = key;
	const struct call *call = &table->calls.items[id];

	return call->caller == table->key.caller && call->callee == table->key.callee;
}

static struct call *intern_call(struct call_table *table, u32 caller, u32 callee)
{
	u32 hash = hash_u64_pair(caller, callee), id;

	table->key = (struct call){ caller, callee };
	id = hash_index_find(&table->index, hash, is_same_call, table);
	if (id == HASH_INDEX_NOT_FOUND) {
		id = table->calls.count;
		*array_push(&table->calls) = table->key;
		hash_index_add(&table->index, hash, id);
	}
	return &table->calls.items[id];
}

/* Sums the weights of all calls into @table. A recursive stack counts once for each call. */
static void sum_calls(struct call_table *table, const struct diff *diff)
{
	const struct tree_node *nodes = diff->tree.nodes.items;
	struct tree_walk walk = {};

	while (tree_walk_next(&diff->tree, &walk)) {
		const struct tree_node *node = &nodes[walk.node];
		struct call *call = intern_call(table, nodes[node->parent].label, node->label);

		call->recursion_depth += walk.leaving ? -1 : 1;
		if (walk.leaving || call->recursion_depth > 1)
			continue;
		for (enum comparison_side side = BEFORE; side < NR_SIDES; side++)
			weight_sum_add(&call->total[side],
				       &diff->weights.items[walk.node].total[side]);
	}
}

/*
 * Adds the calls whose weight changed significantly. There are no more calls than nodes, so the
 * confidence level of the node test also holds for them.
 */
static void add_changed_calls(struct html_data *data, struct json_object *object,
			      const struct diff *diff, const u32 *label_indexes)
{
	struct call_table table = {};
	size_t nr_changed = 0;

	hash_index_init(&table.index);
	sum_calls(&table, diff);
	array_for_each(call, &table.calls) {
		if (compute_change(&diff->node_test, call->total).is_significant)
			table.calls.items[nr_changed++] = *call;
	}
	table.calls.count = nr_changed;
	array_for_each(call, &table.calls)
		html_data_put_value(data, label_indexes[call->caller]);
	html_data_end_column(data, object, "changedCallers");
	array_for_each(call, &table.calls)
		html_data_put_value(data, label_indexes[call->callee]);
	html_data_end_column(data, object, "changedCallees");
	hash_index_deinit(&table.index);
	array_deinit(&table.calls);
}

static void add_change(struct json_object *object, const struct diff *diff,
		       const struct change *change)
{
	__cleanup_free char *text = diff_describe_change(diff, change);

	json_add_text(object, "before",
		      diff_format_value(diff, change->values[BEFORE], false).text);
	json_add_text(object, "after", diff_format_value(diff, change->values[AFTER], false).text);
	json_add_text(object, "text", text);
	json_object_object_add(object, "delta",
			       json_object_new_double(change->is_significant ? change->delta : 0));
}

static void add_rows(struct json_object *rows, const struct diff *diff, const u32 *label_indexes)
{
	array_for_each(row, &diff->rows) {
		struct json_object *object = json_append_object(rows);

		json_add_number(object, "label", label_indexes[row->label]);
		add_change(json_add_object(object, "self"), diff, &row->self);
		add_change(json_add_object(object, "total"), diff, &row->total);
	}
}

static void write_diff_report(FILE *out, const struct diff *diff,
			      const struct flame_options *options)
{
	const struct diff_side *after = &diff->sides[AFTER];
	struct html_indexes indexes __cleanup(html_indexes_deinit);
	struct html_data data __cleanup(html_data_deinit);
	__cleanup_free char *total_text = diff_describe_change(diff, &diff->total_change);
	struct json_object *event, *comparison;
	struct heading heading = {};

	html_data_init(&data, options,
		       MISSING_THREADS | MISSING_TIMES | MISSING_CPUS | MISSING_CONTEXTS);
	diff_add_heading(&heading, diff);
	html_data_add_heading(data.root, "heading", &heading);
	event = html_data_add_event(
		&data, profile_get_event_name(&after->selection->profile, after->event->id),
		diff->unit, diff->decimals);
	html_data_add_heading(event, "heading", &heading);
	indexes = html_data_add_tree(&data, event, &diff->tree);
	comparison = json_add_object(event, "comparison");
	json_add_text(comparison, "whole", total_text);
	json_add_number(comparison, "negate", options->negate);
	json_add_text(comparison, "scale", change_get_scale_name(diff->options->scale));
	add_nodes(&data, comparison, diff, indexes.nodes);
	add_changed_calls(&data, comparison, diff, indexes.labels);
	add_rows(json_add_array(comparison, "rows"), diff, indexes.labels);
	html_data_write(out, &data);
}

/*
 * Writes the report for a reversed @diff. The report's script reverses stacks itself, so this
 * compares the inputs again without reversal. Returns 0, or -1 with an error set.
 */
static int write_reversed_diff(FILE *out, const struct diff *diff)
{
	const struct selection *before = diff->sides[BEFORE].selection;
	const struct selection *after = diff->sides[AFTER].selection;
	struct diff_options options = *diff->options;
	struct diff unreversed __cleanup(diff_deinit);

	options.flame.reverse = false;
	if (diff_init(&unreversed, before, after == before ? NULL : after, &options))
		return -1;
	write_diff_report(out, &unreversed, &diff->options->flame);
	return 0;
}

int html_report_write_diff(FILE *out, const struct diff *diff)
{
	if (diff->options->flame.reverse)
		return write_reversed_diff(out, diff);
	write_diff_report(out, diff, &diff->options->flame);
	return 0;
}
