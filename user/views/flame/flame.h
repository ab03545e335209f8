/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The flame view: an SVG flame graph that supports zoom and search in a browser. */
#ifndef VIEWS_FLAME_FLAME_H
#define VIEWS_FLAME_FLAME_H

#include <stdio.h>

#include "profile/selection.h"
#include "analysis/stack_tree.h"
#include "views/flame/theme.h"

/* Flame graph options. Lengths are in pixels. Strings other than @font may be NULL. */
struct flame_options {
	struct stack_tree_options stacks;
	const char *title;
	const char *subtitle;
	const char *count_name; /* replaces the name of the weight unit */
	const char *name_type; /* prefix for a frame's details in the status line */
	const char *notes; /* text of the SVG's <desc> element */
	const char *search; /* initial search query */
	const char *encoding; /* character encoding of the input names and of the SVG */
	const char *attributes_path; /* path of the --nameattr file */
	const struct theme *theme; /* NULL colors frames by label kind */
	struct fill background; /* empty for the theme's background */
	const char *font;
	double font_size;
	double font_width; /* character width as a fraction of @font_size */
	double width;
	double frame_height;
	double min_width; /* narrower frames are omitted */
	double total; /* weight of the full width; ignored if below the profile's total */
	double factor; /* multiplier for the displayed weights */
	bool min_width_is_percent;
	bool reverse; /* merge stacks starting from the innermost frame */
	bool inverted; /* draw an icicle graph, with the root at the top */
	bool chart; /* draw a flame chart: sort by time, and merge only adjacent samples */
	bool negate; /* swap red and blue in a differential graph */
	bool random_shades; /* derive a frame's shade from its coordinates instead of its name */
	bool keep_palette; /* read and update ./palette.map */
};

extern const struct flame_options flame_defaults;

/*
 * Writes the first event of @selection to @out as an SVG flame graph, drawn according to @options.
 * Returns 0, or -1 with an error set.
 */
int flame_write(FILE *out, const struct selection *selection, const struct flame_options *options);

#endif
