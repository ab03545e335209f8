// SPDX-License-Identifier: GPL-2.0-or-later
/* The per-thread error message, and notices on standard error. */
#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

#define MESSAGE_SIZE 8192

static __thread char message[MESSAGE_SIZE];

void error_set(const char *format, ...)
{
	char text[MESSAGE_SIZE];
	int saved_errno = errno;
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	memcpy(message, text, strlen(text) + 1);
	errno = saved_errno;
}

const char *error_get_message(void)
{
	return message;
}

void print_notice(const char *format, ...)
{
	char text[MESSAGE_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);

	__cleanup_free char *escaped = text_escape_unprintable(text);

	fprintf(stderr, "kflame: %s\n", escaped);
}
