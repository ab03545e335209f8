/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The SVG writer for a flame graph whose layout is complete. */
#ifndef VIEWS_FLAME_SVG_H
#define VIEWS_FLAME_SVG_H

#include "analysis/significance.h"
#include "views/flame/layout.h"
#include "views/heading.h"

struct flame_legend_entry {
	struct fill fill;
	const char *name; /* written without XML escaping */
};

/* Everything that flame_svg_write() draws. */
struct flame_graph {
	const char *title; /* default title; flame_options.title overrides it */
	const char *unit; /* default unit name; flame_options.count_name overrides it */
	unsigned int decimals; /* decimal digits in the fixed-point weights */
	u64 total; /* weight that represents 100% */
	u64 total_before; /* weight for 100% in removed stacks, which start at offset @total */
	const struct tree *tree;
	struct flame_layout layout;
	struct heading heading;
	ARRAY(struct flame_legend_entry) legend;

	void *context; /* first argument of the callbacks below */
	struct fill (*get_fill)(void *context, const struct flame_box *box, const char *name);
	/* Returns allocated text to append to the tooltip of @box. NULL unless differential. */
	char *(*get_title_suffix)(void *context, const struct flame_box *box);
	/* Returns the self weight of @node on @side. NULL unless the graph is differential. */
	u64 (*get_side_weight)(void *context, u32 node, enum comparison_side side);
};

void flame_graph_deinit(struct flame_graph *graph);

/*
 * Writes @graph to @out as an SVG, and updates ./palette.map if @options->keep_palette is set.
 * Returns 0, or -1 with an error set if the --nameattr file or palette.map cannot be read or
 * written.
 */
int flame_svg_write(FILE *out, struct flame_graph *graph, const struct flame_options *options);

#endif
