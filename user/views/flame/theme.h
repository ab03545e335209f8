/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Color themes: the named palettes and backgrounds of flamegraph.pl. */
#ifndef VIEWS_FLAME_THEME_H
#define VIEWS_FLAME_THEME_H

#include "views/palette.h"

/* Frame name suffixes in folded stacks. */
#define INLINED_SUFFIX "_[i]"
#define WAKER_SUFFIX "_[w]"

struct theme;

/* Stores the theme called @name in @theme. Returns 0, or -1 with an error set. */
int theme_parse(const char *name, const struct theme **theme);

/* Parses @name, a color name or #RRGGBB, into @background. Returns 0, or -1 with an error set. */
int theme_parse_background(const char *name, struct fill *background);

/* Returns the default background color of @theme, or "" if @theme is NULL. */
const char *theme_get_background(const struct theme *theme);

/*
 * Returns a frame's fill in @theme. @kind, @name and @suffix (INLINED_SUFFIX, WAKER_SUFFIX or "")
 * select the hue, and a hash of @seed selects the shade.
 */
struct fill theme_get_fill(const struct theme *theme, enum label_kind kind, const char *name,
			   const char *suffix, const char *seed);

#endif
