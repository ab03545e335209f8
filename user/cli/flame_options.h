/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options of flamegraph.pl, for the commands that draw flame graphs. */
#ifndef CLI_FLAME_OPTIONS_H
#define CLI_FLAME_OPTIONS_H

#include "cli/report_command.h"
#include "views/flame/flame.h"

enum {
	KEY_TITLE = CLI_KEY_COMMAND,
	KEY_SUBTITLE,
	KEY_WIDTH,
	KEY_HEIGHT,
	KEY_MINWIDTH,
	KEY_FONTTYPE,
	KEY_FONTSIZE,
	KEY_FONTWIDTH,
	KEY_COUNTNAME,
	KEY_NAMETYPE,
	KEY_REVERSE,
	KEY_INVERTED,
	KEY_HASH,
	KEY_RANDOM,
	KEY_CP,
	KEY_COLORS,
	KEY_BGCOLORS,
	KEY_NEGATE,
	KEY_FLAMECHART,
	KEY_TOTAL,
	KEY_FACTOR,
	KEY_ENCODING,
	KEY_NOTES,
	KEY_NAMEATTR,
	KEY_SEARCH,
	FIRST_KEY_AFTER_FLAME
};

/* The option table entries that also apply to a differential flame graph. */
/* clang-format off */
#define FLAME_GRAPH_OPTIONS \
	{ KEY_TITLE, "title", "TEXT", \
	  "set the title to TEXT (default: the graph type, as in 'Flame Graph')" }, \
	{ KEY_SUBTITLE, "subtitle", "TEXT", \
	  "set the subtitle to TEXT (default: the profile's description)" }, \
	{ KEY_WIDTH, "width", "PIXELS", "set the image width to PIXELS (default: 1200)" }, \
	{ KEY_HEIGHT, "height", "PIXELS", \
	  "set the height of each frame to PIXELS (default: 16)" }, \
	{ KEY_MINWIDTH, "minwidth", "PIXELS|N%", \
	  "omit frames narrower than PIXELS, or N% of the total (default: 0.1)" }, \
	{ KEY_FONTTYPE, "fonttype", "FONT", \
	  "set the font family to FONT (default: a monospace font)" }, \
	{ KEY_FONTSIZE, "fontsize", "PIXELS", "set the font size to PIXELS (default: 11)" }, \
	{ KEY_FONTWIDTH, "fontwidth", "RATIO", \
	  "set the character width to RATIO times the font size (default: 0.61)" }, \
	{ KEY_COUNTNAME, "countname", "TEXT", \
	  "label weights with the unit TEXT (default: the event's unit)" }, \
	{ KEY_NAMETYPE, "nametype", "TEXT", "prefix frame names in the status line with TEXT" }, \
	{ KEY_REVERSE, "reverse", NULL, \
	  "reverse the stacks, to merge them from the innermost frame" }, \
	{ KEY_INVERTED, "inverted", NULL, "draw an icicle graph, with the root at the top" }, \
	{ KEY_NEGATE, "negate", NULL, "swap red and blue in a differential flame graph" }, \
	{ KEY_BGCOLORS, "bgcolors", "COLOR", \
	  "set the background to yellow, blue, green, grey or #RRGGBB" }, \
	{ KEY_BGCOLORS, "bgcolor", "COLOR", NULL }, \
	{ KEY_SEARCH, "search", "QUERY", \
	  "highlight the frames that match QUERY when the graph opens" }, \
	{ KEY_NOTES, "notes", "TEXT", "embed TEXT in the SVG without displaying it" }, \
	{ KEY_NAMEATTR, "nameattr", "FILE", \
	  "read per-function SVG attributes, such as links, from FILE" }
/* clang-format on */

/* Applies option @key with @value to @flame, and ignores unknown keys. Returns 0 or -1. */
int set_flame_option(struct flame_options *flame, int key, const char *value);

#endif
