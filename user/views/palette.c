// SPDX-License-Identifier: GPL-2.0-or-later
/* The default palette and color interpolation. */
#include "views/palette.h"

#include <stdio.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define MAX_SHADE 255

/*
 * Color-blind readers can distinguish orange, blue and a darker purple. Truncated stacks use a
 * pattern, so they need no hue.
 */
const struct palette_entry palette[NR_LABEL_KINDS] = {
	{ LABEL_THREAD, "thread", { 206, 206, 200 }, { 226, 226, 220 } },
	{ LABEL_USER, "user", { 243, 146, 55 }, { 252, 208, 104 } },
	{ LABEL_JIT, "JIT", { 96, 196, 150 }, { 160, 224, 184 } },
	{ LABEL_KERNEL, "kernel", { 104, 178, 234 }, { 170, 216, 246 } },
	{ LABEL_INTERRUPT, "interrupt", { 196, 112, 176 }, { 216, 148, 200 } },
	{ LABEL_TRUNCATED, "truncated", {}, {} },
};

const char palette_definitions[] =
	"<pattern id=\"cut\" width=\"6\" height=\"6\" patternUnits=\"userSpaceOnUse\""
	" patternTransform=\"rotate(45)\"><rect width=\"6\" height=\"6\" fill=\"#fbe9e7\"/>"
	"<rect width=\"2\" height=\"6\" fill=\"#ee9a91\"/></pattern>";

struct fill palette_blend(const u8 from[3], const u8 to[3], double fraction)
{
	static const char digits[] = "0123456789abcdef";
	struct fill fill = { "#" };

	for (int i = 0; i < 3; i++) {
		u8 channel = (u8)(from[i] + (to[i] - from[i]) * fraction);

		fill.text[1 + 2 * i] = digits[channel >> 4];
		fill.text[2 + 2 * i] = digits[channel & 15];
	}
	return fill;
}

double palette_get_shade(const char *name)
{
	return (double)(XXH3_64bits(name, strlen(name)) % (MAX_SHADE + 1)) / MAX_SHADE;
}

struct fill palette_get_fill(enum label_kind kind, const char *name)
{
	const struct palette_entry *entry = palette;

	if (kind == LABEL_TRUNCATED)
		return (struct fill){ "url(#cut)" };
	while (entry->kind != kind)
		entry++;
	return palette_blend(entry->dark, entry->light, name ? palette_get_shade(name) : 0.5);
}
