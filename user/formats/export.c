// SPDX-License-Identifier: GPL-2.0-or-later
/* The table of export formats, and lookup by name or output path. */
#include "formats/export.h"

#include <fnmatch.h>

#include "base/parse.h"

#define WRITER_ADDRESS(name) (&FORMAT_WRITER_SYMBOL(name))

const struct format_writer *const format_writers[] = { FORMAT_WRITER_TABLE(WRITER_ADDRESS) };
const size_t format_writer_count = ARRAY_SIZE(format_writers);

const struct format_writer *format_find_writer(const char *name)
{
	const char *names[ARRAY_SIZE(format_writers)];
	int index;

	for (size_t i = 0; i < format_writer_count; i++)
		names[i] = format_writers[i]->name;
	index = parse_choice(name, names, format_writer_count);
	return index < 0 ? NULL : format_writers[index];
}

const struct format_writer *format_select_writer(const char *path)
{
	for (size_t i = format_writer_count; i--;) {
		if (!fnmatch(format_writers[i]->file_pattern, lbasename(path), 0))
			return format_writers[i];
	}
	return &pprof_writer;
}
