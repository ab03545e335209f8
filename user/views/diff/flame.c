// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The differential flame graph: the AFTER profile, colored by the change of each frame. Stacks that
 * exist only in the BEFORE profile would have no width, so they are drawn to its right with their
 * BEFORE weights.
 */
#include "views/diff/diff.h"

#include <math.h>

#include "base/text.h"
#include "views/flame/svg.h"

#define UNCHANGED_FILL "#e2e2de"

struct fill_context {
	const struct diff *diff;
	double max_change; /* largest absolute delta among the significant changes */
};

/* RGB colors for the smallest and the largest change. */
static const u8 red_range[2][3] = { { 252, 208, 200 }, { 240, 84, 68 } };
static const u8 blue_range[2][3] = { { 200, 220, 250 }, { 84, 140, 236 } };

static bool is_removed(const struct diff *diff, const struct flame_box *box)
{
	return box->start >= diff->weights.items[0].total[AFTER].weight;
}

static struct change compute_color_change(const struct diff *diff, u32 node)
{
	const struct diff_weights *weights = &diff->weights.items[node];

	return compute_change(&diff->node_test,
			      diff->options->color_self ? weights->self : weights->total);
}

static struct fill get_change_fill(const struct diff *diff, bool grew, double intensity)
{
	const u8(*hue)[3] = grew != diff->options->flame.negate ? red_range : blue_range;

	return palette_blend(hue[0], hue[1], intensity);
}

/*
 * Returns whether @box is in the removed stacks only as their ancestor: it is the root, or its node
 * still has weight in the AFTER profile.
 */
static bool is_ancestor_of_removed(const struct diff *diff, const struct flame_box *box)
{
	return is_removed(diff, box) &&
	       (!box->node || diff->weights.items[box->node].total[AFTER].weight);
}

static struct fill get_frame_fill(void *context, const struct flame_box *box, const char *name)
{
	const struct fill_context *fill_context = context;
	struct change change = compute_color_change(fill_context->diff, box->node);

	if (!change.is_significant || is_ancestor_of_removed(fill_context->diff, box))
		return (struct fill){ UNCHANGED_FILL };
	return get_change_fill(fill_context->diff, change.delta > 0,
			       sqrt(fabs(change.delta) / fill_context->max_change));
}

static char *get_title_suffix(void *context, const struct flame_box *box)
{
	const struct diff *diff = ((const struct fill_context *)context)->diff;
	const struct diff_weights *weights = &diff->weights.items[box->node];
	struct change total = compute_change(&diff->node_test, weights->total);
	struct change self = compute_change(&diff->node_test, weights->self);
	__cleanup_free char *total_text = diff_describe_change(diff, &total),
			    *self_text = diff_describe_change(diff, &self);

	if (is_ancestor_of_removed(diff, box))
		return xstrdup("in stacks that only the first profile has");
	return xasprintf("total %s, self %s", total_text, self_text);
}

static u64 get_side_weight(void *context, u32 node, enum comparison_side side)
{
	return ((const struct fill_context *)context)->diff->weights.items[node].self[side].weight;
}

/*
 * Fills two zeroed arrays, indexed by node: @after with the total AFTER weight, and @removed with
 * the BEFORE weight of the subtrees that have no AFTER weight.
 */
static void compute_widths(const struct diff *diff, u64 *after, u64 *removed)
{
	for (u32 id = diff->tree.nodes.count; id--;) {
		const struct weight_sum *total = diff->weights.items[id].total;

		after[id] = total[AFTER].weight;
		if (!after[id])
			removed[id] = total[BEFORE].weight;
		if (id)
			removed[diff->tree.nodes.items[id].parent] += removed[id];
	}
}

static void build_layout(struct flame_graph *graph, const struct diff *diff)
{
	__cleanup_free u64 *after = XCNEWVEC(u64, diff->tree.nodes.count);
	__cleanup_free u64 *removed = XCNEWVEC(u64, diff->tree.nodes.count);
	struct flame_layout *layout = &graph->layout;

	compute_widths(diff, after, removed);
	graph->total = after[0];
	graph->total_before = diff->weights.items[0].total[BEFORE].weight;
	flame_layout_init(layout, &diff->options->flame, after[0] + removed[0]);
	flame_layout_add_box(layout, (struct flame_box){ .weight = after[0] });
	flame_layout_add_tree(layout, &diff->tree, after, 0);
	flame_layout_add_box(
		layout, (struct flame_box){ after[0], removed[0], .label = diff->removed_label });
	flame_layout_add_tree(layout, &diff->tree, removed, after[0]);
}

static void build_heading(struct flame_graph *graph, const struct diff *diff)
{
	struct heading diff_heading __cleanup(heading_deinit) = {};
	const char *subtitle = diff->options->flame.subtitle;

	heading_add(&graph->heading, "Subtitle", "%s", subtitle ?: "");
	diff_add_heading(&diff_heading, diff);
	array_for_each(line, &diff_heading.lines) {
		if (!strcmp(line->key, "Warning"))
			heading_add(&graph->heading, line->key, "%s", line->text);
		else if (!subtitle)
			heading_add(&graph->heading, line->key, "%s: %s", line->key, line->text);
	}
}

static void add_legend(struct flame_graph *graph, const struct diff *diff)
{
	static const char *const names[][2] = {
		[SCALE_ABSOLUTE] = { "less (absolute)", "more (absolute)" },
		[SCALE_PER_SECOND] = { "less per second", "more per second" },
		[SCALE_SHARE] = { "smaller share", "larger share" },
	};

	for (int grew = 1; grew >= 0; grew--)
		*array_push(&graph->legend) =
			(struct flame_legend_entry){ get_change_fill(diff, grew, 0.7),
						     names[diff->options->scale][grew] };
	*array_push(&graph->legend) = (struct flame_legend_entry){
		{ UNCHANGED_FILL }, diff->options->color_self ? "self unchanged" : "total unchanged"
	};
}

int diff_write_flame(FILE *out, const struct diff *diff)
{
	struct fill_context fill_context = { .diff = diff };
	struct flame_graph graph __cleanup(flame_graph_deinit) = {
		.title = "Differential Flame Graph",
		.unit = get_unit_name(diff->unit),
		.decimals = diff->decimals,
		.tree = &diff->tree,
		.context = &fill_context,
		.get_fill = get_frame_fill,
		.get_title_suffix = get_title_suffix,
		.get_side_weight = get_side_weight,
	};

	build_layout(&graph, diff);
	array_for_each(box, &graph.layout.boxes) {
		struct change change = compute_color_change(diff, box->node);

		if (change.is_significant)
			fill_context.max_change = fmax(fill_context.max_change, fabs(change.delta));
	}
	build_heading(&graph, diff);
	add_legend(&graph, diff);
	return flame_svg_write(out, &graph, &diff->options->flame);
}
