// SPDX-License-Identifier: GPL-2.0-or-later
/* Reading and globbing of sysfs and tracefs paths. */
#include "events/sysfs.h"

#include <stdarg.h>
#include <stdio.h>

char *sysfs_read(const char *path_format, ...)
{
	__cleanup_free char *path = NULL;
	char *text = NULL;
	size_t capacity = 0;
	ssize_t length;
	va_list args;
	FILE *file;

	va_start(args, path_format);
	path = xvasprintf(path_format, args);
	va_end(args);
	file = fopen(path, "re");
	if (!file)
		return NULL;
	length = getdelim(&text, &capacity, '\0', file);
	fclose(file);
	if (length <= 0) {
		free(text);
		return NULL;
	}
	if (text[length - 1] == '\n')
		text[length - 1] = '\0';
	return text;
}

void sysfs_glob(glob_t *paths, const char *pattern_format, ...)
{
	__cleanup_free char *pattern = NULL;
	va_list args;

	va_start(args, pattern_format);
	pattern = xvasprintf(pattern_format, args);
	va_end(args);
	*paths = (glob_t){};
	glob(pattern, 0, NULL, paths);
}
