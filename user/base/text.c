// SPDX-License-Identifier: GPL-2.0-or-later
/* Escaping, measuring and appending UTF-8 text. */
#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <wchar.h>
#include <wctype.h>

/*
 * Decodes the first character of @text, and sets @size to its length in bytes. Returns its width in
 * columns, or -1 with a @size of 1 if it is invalid or unprintable. main() sets LC_CTYPE to UTF-8
 * regardless of the user's locale.
 */
static int read_character(const char *text, size_t *size)
{
	mbstate_t state = {};
	wchar_t wide_char;
	size_t length;

	*size = 1;
	if (likely(*text >= ' ' && *text <= '~'))
		return 1;
	length = mbrtowc(&wide_char, text, strnlen(text, MB_LEN_MAX), &state);
	if (length > MB_LEN_MAX || !iswprint(wide_char))
		return -1;
	*size = length;
	return MAX(wcwidth(wide_char), 0);
}

char *text_escape_unprintable(const char *text)
{
	size_t remaining = strlen(text);
	char *copy = xmalloc(4 * remaining + 1), *out = copy;

	while (remaining) {
		size_t char_size;

		if (read_character(text, &char_size) >= 0)
			out = mempcpy(out, text, char_size);
		else
			out += sprintf(out, "\\x%02x", (u8)*text);
		text += char_size;
		remaining -= char_size;
	}
	*out = '\0';
	return copy;
}

size_t text_get_width(const char *text)
{
	size_t width = 0;

	for (size_t char_size; *text; text += char_size)
		width += abs(read_character(text, &char_size));
	return width;
}

size_t text_get_prefix_length(const char *text, size_t width)
{
	size_t length = 0, used_width = 0;

	for (size_t char_size; text[length]; length += char_size) {
		used_width += abs(read_character(text + length, &char_size));
		if (used_width > width)
			break;
	}
	return length;
}

void text_append(char **text, const char *format, ...)
{
	__cleanup_free char *suffix = NULL;
	va_list args;

	va_start(args, format);
	suffix = xvasprintf(format, args);
	va_end(args);
	*text = reconcat(*text, *text ?: "", suffix, NULL);
}
