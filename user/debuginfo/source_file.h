/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads a source file that debug data refers to, and splits it into lines. */
#ifndef DEBUGINFO_SOURCE_FILE_H
#define DEBUGINFO_SOURCE_FILE_H

#include "base/array.h"

struct source_file {
	char *path; /* the path at which the file was found, or NULL */
	u64 mtime; /* in nanoseconds since 1970; 0 if the file came from debuginfod */
	char *text;
	ARRAY(char *) lines; /* pointers into @text */
};

/*
 * Reads the source file @path into @file. Tries each suffix of @path under @source_directory, which
 * may be NULL, then @path itself, then debuginfod with @build_id. @file->path is NULL if all fail.
 */
void source_file_init(struct source_file *file, const char *path, const char *source_directory,
		      const char *build_id);
void source_file_deinit(struct source_file *file);

/*
 * Returns line @line_number, counted from 1, without leading and trailing whitespace, or "" if
 * there is no such line.
 */
const char *source_file_get_line(const struct source_file *file, u32 line_number);

#endif
