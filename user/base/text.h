/* SPDX-License-Identifier: GPL-2.0-or-later */
/* UTF-8 text: escaping untrusted input for display, measuring its width, and appending. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include "base/base.h"

/*
 * Returns an allocated copy of @text that is valid UTF-8, with the bytes of unprintable characters
 * and invalid sequences written as \xNN.
 */
char *text_escape_unprintable(const char *text);

/* Returns the width of the printable @text in terminal columns. */
size_t text_get_width(const char *text);
/* Returns the length in bytes of the longest prefix of @text that fits in @width columns. */
size_t text_get_prefix_length(const char *text, size_t width);

/* Appends formatted text to the allocated string *@text, which may be NULL. */
void text_append(char **text, const char *format, ...) __printf(2, 3);

#endif
