// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Replacements for libiberty's xvasprintf() and xasprintf(), which estimate the output's length and
 * misparse conversions such as %zu and %.*s.
 */
#include <stdarg.h>
#include <stdio.h>

#include "base/base.h"

char *xvasprintf(const char *format, va_list args)
{
	char *text;

	if (vasprintf(&text, format, args) < 0)
		xmalloc_failed(strlen(format));
	return text;
}

char *xasprintf(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = xvasprintf(format, args);
	va_end(args);
	return text;
}
