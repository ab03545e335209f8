/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The default frame colors: one hue for each label kind, with a shade derived from the name. */
#ifndef VIEWS_PALETTE_H
#define VIEWS_PALETTE_H

#include "analysis/labels.h"

struct palette_entry {
	enum label_kind kind;
	const char *name;
	u8 dark[3]; /* RGB of the darkest shade */
	u8 light[3]; /* RGB of the lightest shade */
};

/* One entry for each label kind, in legend order. */
extern const struct palette_entry palette[NR_LABEL_KINDS];

/* The SVG patterns that fills refer to, for the <defs> element. */
extern const char palette_definitions[];

/* The value of an SVG fill attribute: a color or a pattern reference. */
struct fill {
	char text[20];
};

/* Interpolates linearly between the RGB colors @from (@fraction 0) and @to (@fraction 1). */
struct fill palette_blend(const u8 from[3], const u8 to[3], double fraction);

/* Returns a shade between 0 and 1 from a hash of @name, so that it is stable across runs. */
double palette_get_shade(const char *name);

/* Returns the fill of a frame of @kind named @name, or the middle shade if @name is NULL. */
struct fill palette_get_fill(enum label_kind kind, const char *name);

#endif
