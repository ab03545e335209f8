// SPDX-License-Identifier: GPL-2.0-or-later
/* Parses the flame graph options into a struct flame_options. */
#include "cli/flame_options.h"

#include <iconv.h>

static int set_min_width(struct flame_options *flame, const char *value)
{
	size_t length = strlen(value);
	bool is_percent = length && value[length - 1] == '%';

	flame->min_width_is_percent = is_percent;
	return parse_percent(value, 0, is_percent ? 100 : 1e6, &flame->min_width);
}

/* Sets the encoding to @name, which must extend ASCII because the SVG markup is ASCII. */
static int set_encoding(struct flame_options *flame, const char *name)
{
	char ascii_text[] = "<a&#]\\", decoded[sizeof(ascii_text)] = "", *in = ascii_text,
	     *out = decoded;
	size_t in_remaining = strlen(ascii_text), out_remaining = in_remaining;
	iconv_t decoder = iconv_open("UTF-8", name);

	if (decoder == (iconv_t)-1)
		return fail("unknown encoding '%s'", name);
	iconv(decoder, &in, &in_remaining, &out, &out_remaining);
	iconv_close(decoder);
	if (strcmp(ascii_text, decoded) || !name[0] || strpbrk(name, "\"<>&/ ,"))
		return fail("'%s' is not an encoding that extends ASCII", name);
	flame->encoding = name;
	return 0;
}

static void set_text_or_flag_option(struct flame_options *flame, int key, const char *value)
{
	const char **text_fields[] = {
		[KEY_TITLE] = &flame->title,	    [KEY_SUBTITLE] = &flame->subtitle,
		[KEY_FONTTYPE] = &flame->font,	    [KEY_COUNTNAME] = &flame->count_name,
		[KEY_NAMETYPE] = &flame->name_type, [KEY_NOTES] = &flame->notes,
		[KEY_SEARCH] = &flame->search,	    [KEY_NAMEATTR] = &flame->attributes_path,
	};

	if ((size_t)key < ARRAY_SIZE(text_fields) && text_fields[key])
		*text_fields[key] = value;
	flame->reverse |= key == KEY_REVERSE;
	flame->inverted |= key == KEY_INVERTED;
	flame->chart |= key == KEY_FLAMECHART;
	flame->negate |= key == KEY_NEGATE;
	flame->random_shades |= key == KEY_RANDOM;
	flame->keep_palette |= key == KEY_CP;
	set_stack_tree_option(&flame->stacks, key);
}

int set_flame_option(struct flame_options *flame, int key, const char *value)
{
	switch (key) {
	case KEY_WIDTH:
		return parse_real(value, 100, 1e6, &flame->width);
	case KEY_HEIGHT:
		return parse_real(value, 2, 1000, &flame->frame_height);
	case KEY_MINWIDTH:
		return set_min_width(flame, value);
	case KEY_FONTSIZE:
		return parse_real(value, 1, 1000, &flame->font_size);
	case KEY_FONTWIDTH:
		return parse_real(value, 0.1, 10, &flame->font_width);
	case KEY_TOTAL:
		return parse_real(value, 0, 1e19, &flame->total);
	case KEY_FACTOR:
		return parse_real(value, 1e-18, 1e18, &flame->factor);
	case KEY_ENCODING:
		return set_encoding(flame, value);
	case KEY_COLORS:
		return theme_parse(value, &flame->theme);
	case KEY_BGCOLORS:
		return theme_parse_background(value, &flame->background);
	default:
		set_text_or_flag_option(flame, key, value);
		return 0;
	}
}
