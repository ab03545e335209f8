/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Flame graph layout: the offset and width of each frame, in units of weight. */
#ifndef VIEWS_FLAME_LAYOUT_H
#define VIEWS_FLAME_LAYOUT_H

#include "views/flame/flame.h"

#define FLAME_MARGIN 10 /* pixels */

/* The rectangle of one frame. */
struct flame_box {
	u64 start; /* offset from the left edge, as a weight */
	u64 weight;
	u32 node;
	u32 label; /* 0 for the root */
	u32 depth;
	/* Half-open range of the items covered: tree nodes in preorder, or chart segments. */
	u32 first_item;
	u32 end_item;
};

/* Consecutive siblings that are too narrow to draw. */
struct flame_omitted_run {
	struct flame_box bounds;
	u32 next_box; /* index in flame_layout.boxes of the box that follows the run */
	u32 nr_frames;
};

/* Consecutive samples of a flame chart that have the same stack. */
struct flame_segment {
	u32 node;
	u64 weight;
};

struct flame_layout {
	const struct flame_options *options;
	ARRAY(struct flame_box) boxes; /* in preorder: each box precedes its descendants */
	ARRAY(struct flame_omitted_run) omitted;
	ARRAY(struct flame_segment) segments; /* empty except in a flame chart */
	u64 total_weight; /* weight of the full width */
	double min_weight; /* frames with less weight are omitted */
};

/* Initializes an empty @layout whose full width represents @total_weight. */
void flame_layout_init(struct flame_layout *layout, const struct flame_options *options,
		       u64 total_weight);
void flame_layout_deinit(struct flame_layout *layout);

/* Returns the maximum depth of all boxes and omitted runs. */
u32 flame_layout_get_max_depth(const struct flame_layout *layout);

/*
 * Appends @box and returns true. Returns false if @box has no weight, or if it is too narrow, in
 * which case it is added to an omitted run.
 */
bool flame_layout_add_box(struct flame_layout *layout, struct flame_box box);

/*
 * Adds the descendants of the root of @tree, beginning at offset @start. @totals, indexed by node,
 * overrides the total weights in @tree unless it is NULL.
 */
void flame_layout_add_tree(struct flame_layout *layout, const struct tree *tree, const u64 *totals,
			   u64 start);

/*
 * Adds the samples of the first event of @selection in time order. @leaves has the leaf node in
 * @tree of each sample, by sample index.
 */
void flame_layout_add_chart(struct flame_layout *layout, const struct tree *tree,
			    const struct selection *selection, const u32 *leaves);

#endif
