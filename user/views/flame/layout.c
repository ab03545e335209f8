// SPDX-License-Identifier: GPL-2.0-or-later
/* Lays out flame graphs and flame charts, and merges narrow frames into omitted runs. */
#include "views/flame/layout.h"

typedef ARRAY(u32) node_list;

/* A box of the latest sample's stack, whose end is not known yet. */
struct open_box {
	size_t box_index;
	u32 label;
};

struct chart_builder {
	struct flame_layout *layout;
	ARRAY(struct open_box) open_boxes; /* indexed by depth, outermost first */
	u64 offset; /* total weight of the samples added so far */
};

void flame_layout_init(struct flame_layout *layout, const struct flame_options *options,
		       u64 total_weight)
{
	double full_width = options->min_width_is_percent ? 100 : options->width - 2 * FLAME_MARGIN;

	*layout = (struct flame_layout){ .options = options,
					 .total_weight = total_weight,
					 .min_weight = options->min_width / full_width *
						       (double)total_weight };
}

void flame_layout_deinit(struct flame_layout *layout)
{
	array_deinit(&layout->boxes);
	array_deinit(&layout->omitted);
	array_deinit(&layout->segments);
}

u32 flame_layout_get_max_depth(const struct flame_layout *layout)
{
	u32 depth = 0;

	array_for_each(box, &layout->boxes)
		depth = MAX(depth, box->depth);
	array_for_each(run, &layout->omitted)
		depth = MAX(depth, run->bounds.depth);
	return depth;
}

static bool is_too_narrow(const struct flame_layout *layout, const struct flame_box *box)
{
	return box->depth && (double)box->weight < layout->min_weight;
}

/*
 * Adds @box, which must not be in @layout->boxes, to an omitted run. Discards the omitted runs of
 * its children, which exist only in a flame chart.
 */
static void omit_box(struct flame_layout *layout, const struct flame_box *box)
{
	struct flame_omitted_run *last_run = NULL;

	for (; layout->omitted.count; layout->omitted.count--, last_run = NULL) {
		last_run = &layout->omitted.items[layout->omitted.count - 1];
		if (last_run->next_box <= layout->boxes.count)
			break;
	}
	if (!last_run || last_run->next_box != layout->boxes.count ||
	    last_run->bounds.depth != box->depth) {
		*array_push(&layout->omitted) =
			(struct flame_omitted_run){ *box, layout->boxes.count, 1 };
		return;
	}
	last_run->bounds.weight = box->start + box->weight - last_run->bounds.start;
	last_run->bounds.end_item = box->end_item;
	last_run->nr_frames++;
}

bool flame_layout_add_box(struct flame_layout *layout, struct flame_box box)
{
	if (!box.weight)
		return false;
	if (is_too_narrow(layout, &box)) {
		omit_box(layout, &box);
		return false;
	}
	*array_push(&layout->boxes) = box;
	return true;
}

/*
 * Returns an allocated array with the size of the subtree of each node. The count for the root
 * excludes the root itself.
 */
static u32 *count_subtree_nodes(const struct tree *tree)
{
	u32 *counts = XCNEWVEC(u32, tree->nodes.count);

	for (u32 id = tree->nodes.count - 1; id; id--)
		counts[tree->nodes.items[id].parent] += ++counts[id];
	return counts;
}

void flame_layout_add_tree(struct flame_layout *layout, const struct tree *tree, const u64 *totals,
			   u64 start)
{
	__cleanup_free u32 *subtree_sizes = count_subtree_nodes(tree);
	struct tree_walk walk = {};
	ARRAY(u64) end_offsets = {};
	u32 item_index = 1;

	while (tree_walk_next(tree, &walk)) {
		const struct tree_node *node = &tree->nodes.items[walk.node];
		struct flame_box box = { start,
					 totals ? totals[walk.node] : node->total,
					 walk.node,
					 node->label,
					 walk.depth,
					 item_index,
					 item_index + subtree_sizes[walk.node] };

		if (walk.leaving && end_offsets.count) {
			start = end_offsets.items[--end_offsets.count];
		} else if (flame_layout_add_box(layout, box)) {
			*array_push(&end_offsets) = start + box.weight;
			item_index++;
		} else {
			start += box.weight;
			item_index = box.end_item;
			walk.leaving = true;
		}
	}
	array_deinit(&end_offsets);
}

/*
 * Closes open boxes until @depth of them remain. The descendants of a narrow box are narrow too and
 * have already been removed, so a narrow box is always the last in the layout.
 */
static void close_boxes(struct chart_builder *chart, size_t depth)
{
	struct flame_layout *layout = chart->layout;

	while (chart->open_boxes.count > depth) {
		struct flame_box *box =
			&layout->boxes.items[chart->open_boxes.items[--chart->open_boxes.count]
						     .box_index];

		box->weight = chart->offset - box->start;
		box->end_item = layout->segments.count;
		if (is_too_narrow(layout, box)) {
			layout->boxes.count--;
			omit_box(layout, box);
		}
	}
}

/*
 * Updates the open boxes to match @path, the nodes of a stack with the innermost first. Boxes in
 * the common prefix stay open.
 */
static void open_stack_boxes(struct chart_builder *chart, const struct tree *tree,
			     const node_list *path)
{
	struct flame_layout *layout = chart->layout;

	for (size_t depth = 0; depth < path->count; depth++) {
		u32 node = path->items[layout->options->reverse ? depth : path->count - 1 - depth];
		u32 label = tree->nodes.items[node].label;

		if (depth < chart->open_boxes.count &&
		    chart->open_boxes.items[depth].label == label)
			continue;
		close_boxes(chart, depth);
		*array_push(&chart->open_boxes) = (struct open_box){ layout->boxes.count, label };
		*array_push(&layout->boxes) =
			(struct flame_box){ chart->offset, 0,	      node,
					    label,	   depth + 1, layout->segments.count };
	}
	close_boxes(chart, path->count);
}

static void add_segment(struct flame_layout *layout, u32 node, u64 weight)
{
	size_t count = layout->segments.count;

	if (count && layout->segments.items[count - 1].node == node)
		layout->segments.items[count - 1].weight += weight;
	else
		*array_push(&layout->segments) = (struct flame_segment){ node, weight };
}

void flame_layout_add_chart(struct flame_layout *layout, const struct tree *tree,
			    const struct selection *selection, const u32 *leaves)
{
	__cleanup_free size_t *order = selection_sort_by_time(selection);
	const struct profile *profile = &selection->profile;
	struct chart_builder chart = { .layout = layout };
	node_list path = {};

	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct sample *sample = &profile->samples.items[order[i]];
		u64 weight = stack_tree_get_weight(profile, &layout->options->stacks, sample);

		if (sample->event != selection->events.items[0].id || !weight)
			continue;
		path.count = 0;
		for (u32 node = leaves[order[i]]; node; node = tree->nodes.items[node].parent)
			*array_push(&path) = node;
		open_stack_boxes(&chart, tree, &path);
		add_segment(layout, leaves[order[i]], weight);
		chart.offset += weight;
	}
	close_boxes(&chart, 0);
	array_deinit(&chart.open_boxes);
	array_deinit(&path);
}
