// SPDX-License-Identifier: GPL-2.0-or-later
/* The themes of flamegraph.pl, and their rules for selecting a frame's hue. */
#include "views/flame/theme.h"

#include <stdio.h>

#include "base/error.h"
#include "base/parse.h"

#define SEPARATOR_FILL "#b4b4b4"

enum hue {
	HOT,
	MEM,
	IO,
	RED,
	GREEN,
	BLUE,
	AQUA,
	YELLOW,
	PURPLE,
	ORANGE
};
enum background {
	BACKGROUND_YELLOW,
	BACKGROUND_BLUE,
	BACKGROUND_GREEN,
	BACKGROUND_GRAY
};

struct frame_info {
	enum label_kind kind;
	const char *name;
	const char *suffix;
};

struct theme {
	const char *name;
	enum background background;
	enum hue default_hue; /* used unless @select_hue, which may be NULL, returns another */
	enum hue (*select_hue)(const struct frame_info *frame, enum hue default_hue);
};

/* The darkest and lightest RGB color of each hue. */
static const u8 hue_ranges[][2][3] = {
	[HOT] = { { 226, 48, 24 }, { 250, 216, 48 } },
	[MEM] = { { 8, 196, 24 }, { 8, 232, 200 } },
	[IO] = { { 96, 96, 204 }, { 140, 140, 244 } },
	[RED] = { { 208, 60, 60 }, { 252, 128, 128 } },
	[GREEN] = { { 56, 200, 56 }, { 112, 250, 112 } },
	[BLUE] = { { 92, 92, 212 }, { 140, 140, 252 } },
	[AQUA] = { { 56, 172, 172 }, { 112, 220, 220 } },
	[YELLOW] = { { 184, 184, 48 }, { 228, 228, 72 } },
	[PURPLE] = { { 192, 84, 192 }, { 248, 140, 248 } },
	[ORANGE] = { { 200, 100, 8 }, { 252, 156, 8 } },
};

static const char *const background_names[] = { "yellow", "blue", "green", "grey", "gray" };
static const char *const background_fills[] = { "#f2f0cf", "#e6e8fa", "#e4f6e4", "#f0f0f0",
						"#f0f0f0" };

static bool is_kernel_frame(const struct frame_info *frame)
{
	return frame->kind == LABEL_KERNEL || frame->kind == LABEL_INTERRUPT;
}

static enum hue select_java_hue(const struct frame_info *frame, enum hue default_hue)
{
	static const char *const packages[] = { "java/", "javax/", "jdk/", "net/",
						"org/",	 "com/",   "io/",  "sun/" };
	const char *name = frame->name + (frame->name[0] == 'L');

	if (!strcmp(frame->suffix, INLINED_SUFFIX))
		return AQUA;
	if (is_kernel_frame(frame))
		return ORANGE;
	for (size_t i = 0; i < ARRAY_SIZE(packages); i++) {
		if (!strncmp(name, packages[i], strlen(packages[i])))
			return GREEN;
	}
	if (frame->kind == LABEL_JIT || strstr(name, ":::"))
		return GREEN;
	return strstr(name, "::") ? YELLOW : default_hue;
}

static enum hue select_js_hue(const struct frame_info *frame, enum hue default_hue)
{
	const char *path = strchr(frame->name, '/');

	if (frame->kind == LABEL_JIT)
		return path ? GREEN : AQUA;
	if (is_kernel_frame(frame))
		return ORANGE;
	if (strstr(frame->name, "::"))
		return YELLOW;
	if (path && strstr(path, ".js"))
		return GREEN;
	return strchr(frame->name, ':') ? AQUA : default_hue;
}

static enum hue select_perl_hue(const struct frame_info *frame, enum hue default_hue)
{
	if (strstr(frame->name, "::"))
		return YELLOW;
	if (strstr(frame->name, "Perl") || strstr(frame->name, ".pl"))
		return GREEN;
	return is_kernel_frame(frame) ? ORANGE : default_hue;
}

static enum hue select_chain_hue(const struct frame_info *frame, enum hue default_hue)
{
	return strcmp(frame->suffix, WAKER_SUFFIX) ? default_hue : AQUA;
}

static const struct theme themes[] = {
	{ "hot", BACKGROUND_YELLOW, HOT },
	{ "mem", BACKGROUND_GREEN, MEM },
	{ "io", BACKGROUND_BLUE, IO },
	{ "wakeup", BACKGROUND_BLUE, AQUA },
	{ "chain", BACKGROUND_BLUE, BLUE, select_chain_hue },
	{ "java", BACKGROUND_YELLOW, RED, select_java_hue },
	{ "js", BACKGROUND_YELLOW, RED, select_js_hue },
	{ "perl", BACKGROUND_YELLOW, RED, select_perl_hue },
	{ "red", BACKGROUND_GRAY, RED },
	{ "green", BACKGROUND_GRAY, GREEN },
	{ "blue", BACKGROUND_GRAY, BLUE },
	{ "aqua", BACKGROUND_GRAY, AQUA },
	{ "yellow", BACKGROUND_GRAY, YELLOW },
	{ "purple", BACKGROUND_GRAY, PURPLE },
	{ "orange", BACKGROUND_GRAY, ORANGE },
};

int theme_parse(const char *name, const struct theme **theme)
{
	const char *names[ARRAY_SIZE(themes)];
	int index;

	for (size_t i = 0; i < ARRAY_SIZE(themes); i++)
		names[i] = themes[i].name;
	index = parse_choice(name, names, ARRAY_SIZE(names));
	if (index < 0)
		return -1;
	*theme = &themes[index];
	return 0;
}

int theme_parse_background(const char *name, struct fill *background)
{
	if (name[0] != '#' || strspn(name + 1, "0123456789abcdefABCDEF") != 6 || name[7]) {
		int index = parse_choice(name, background_names, ARRAY_SIZE(background_names));

		if (index < 0)
			return fail("%s, #RRGGBB", error_get_message());
		name = background_fills[index];
	}
	snprintf(background->text, sizeof(background->text), "%s", name);
	return 0;
}

const char *theme_get_background(const struct theme *theme)
{
	return theme ? background_fills[theme->background] : "";
}

struct fill theme_get_fill(const struct theme *theme, enum label_kind kind, const char *name,
			   const char *suffix, const char *seed)
{
	struct frame_info frame = { kind, name, suffix };
	enum hue hue = theme->select_hue ? theme->select_hue(&frame, theme->default_hue) :
					   theme->default_hue;

	if (!strcmp(name, "-") || !strcmp(name, "--"))
		return (struct fill){ SEPARATOR_FILL };
	return palette_blend(hue_ranges[hue][0], hue_ranges[hue][1], palette_get_shade(seed));
}
