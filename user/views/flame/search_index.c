// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Writes the search index: the <metadata> elements below, which web/flame_index.js reads. Numbers
 * are in base 36.
 *
 *   index-names     One name per line. Line N is label N, and the root has label 0.
 *   index-nodes     The root as "(LABEL,SELF,SELF_BEFORE CHILD...)", without the space. Trailing
 *                   zero weights are omitted, and only a differential graph has SELF_BEFORE.
 *   index-segments  A chart's runs of samples, as "NODE,WEIGHT;". NODE is an index in preorder.
 *   index-omitted   Runs of omitted siblings, as "BOX,DEPTH,START,WEIGHT,FIRST,END,COUNT;".
 */
#include "views/flame/search_index.h"

#include "views/xml.h"

/* libxml2 rejects text nodes over 10 MB, so an empty XML comment follows this many entries. */
#define ENTRIES_PER_TEXT_NODE 512
#define PREFETCHED_NODES 6

struct index_writer {
	FILE *out;
	const struct flame_graph *graph;
	u32 *label_numbers; /* by label id, its number from 1 in order of first use; 0 if unused */
	ARRAY(u32) labels; /* ids of the used labels, indexed by number - 1 */
	u32 *node_indexes; /* preorder index of each node; NULL if there are no segments */
	u32 nr_nodes;
};

static __always_inline void put_base36(FILE *out, char prefix, u64 value)
{
	char digits[16];
	size_t length = 0;

	do {
		digits[length++] = "0123456789abcdefghijklmnopqrstuvwxyz"[value % 36];
		value /= 36;
	} while (value);
	if (prefix)
		putc_unlocked(prefix, out);
	while (length)
		putc_unlocked(digits[--length], out);
}

static void split_text_node(FILE *out, size_t entry_index)
{
	if (entry_index % ENTRIES_PER_TEXT_NODE == ENTRIES_PER_TEXT_NODE - 1)
		fputs_unlocked("<!--\n-->", out);
}

static void put_record(FILE *out, size_t entry_index, const u64 *fields, size_t nr_fields)
{
	for (size_t i = 0; i < nr_fields; i++)
		put_base36(out, i ? ',' : '\0', fields[i]);
	putc_unlocked(';', out);
	split_text_node(out, entry_index);
}

/* Prefetches node @id and the next few, which are usually its descendants. */
static __always_inline void prefetch_subtree(const struct tree *tree, size_t id)
{
	for (size_t i = 0; i < PREFETCHED_NODES; i++)
		__builtin_prefetch(tree->nodes.items + MIN(id + i, tree->nodes.count));
}

static void put_node_start(struct index_writer *writer, u32 id)
{
	const struct flame_graph *graph = writer->graph;
	const struct tree_node *node = &graph->tree->nodes.items[id];
	u64 self = node->self, self_before = 0;

	prefetch_subtree(graph->tree, node->next_sibling);
	if (graph->get_side_weight) {
		self = graph->get_side_weight(graph->context, id, AFTER);
		self_before = graph->get_side_weight(graph->context, id, BEFORE);
	}
	if (id && !writer->label_numbers[node->label]) {
		*array_push(&writer->labels) = node->label;
		writer->label_numbers[node->label] = writer->labels.count;
	}
	split_text_node(writer->out, writer->nr_nodes);
	if (writer->node_indexes)
		writer->node_indexes[id] = writer->nr_nodes;
	writer->nr_nodes++;
	put_base36(writer->out, '(', writer->label_numbers[node->label]);
	if (self || self_before)
		put_base36(writer->out, ',', self);
	if (self_before)
		put_base36(writer->out, ',', self_before);
}

static void put_nodes(struct index_writer *writer)
{
	struct tree_walk walk = {};

	fputs("<metadata id=\"index-nodes\">", writer->out);
	put_node_start(writer, 0);
	while (tree_walk_next(writer->graph->tree, &walk)) {
		if (walk.leaving)
			putc_unlocked(')', writer->out);
		else
			put_node_start(writer, walk.node);
	}
	fputs(")</metadata>\n", writer->out);
}

static void put_names(const struct index_writer *writer, bool ascii)
{
	fputs("<metadata id=\"index-names\">", writer->out);
	array_for_each(label, &writer->labels) {
		const char *name = label_get_name(&writer->graph->tree->labels, *label);

		putc_unlocked('\n', writer->out);
		xml_put_escaped(writer->out, name, strlen(name), ascii);
		split_text_node(writer->out, label - writer->labels.items);
	}
	fputs("</metadata>\n", writer->out);
}

static void put_segments(const struct index_writer *writer)
{
	const struct flame_layout *layout = &writer->graph->layout;

	fputs("<metadata id=\"index-segments\">", writer->out);
	array_for_each(segment, &layout->segments) {
		const u64 fields[] = { writer->node_indexes[segment->node], segment->weight };

		put_record(writer->out, segment - layout->segments.items, fields,
			   ARRAY_SIZE(fields));
	}
	fputs("</metadata>\n", writer->out);
}

static void put_omitted_runs(FILE *out, const struct flame_layout *layout)
{
	fputs("<metadata id=\"index-omitted\">", out);
	array_for_each(run, &layout->omitted) {
		const struct flame_box *box = &run->bounds;
		const u64 fields[] = { run->next_box,	box->depth,    box->start,    box->weight,
				       box->first_item, box->end_item, run->nr_frames };

		put_record(out, run - layout->omitted.items, fields, ARRAY_SIZE(fields));
	}
	fputs("</metadata>\n", out);
}

void flame_index_write(FILE *out, const struct flame_graph *graph, bool ascii)
{
	struct index_writer writer = {
		.out = out,
		.graph = graph,
		.label_numbers = XCNEWVEC(u32, graph->tree->labels.entries.count),
		.node_indexes = graph->layout.segments.count ?
					XNEWVEC(u32, graph->tree->nodes.count) :
					NULL,
	};

	put_nodes(&writer);
	put_names(&writer, ascii);
	put_segments(&writer);
	put_omitted_runs(out, &graph->layout);
	array_deinit(&writer.labels);
	free(writer.node_indexes);
	free(writer.label_numbers);
}
