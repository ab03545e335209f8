/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The output formats of kflame export. To add one, define a struct format_writer in a new file and
 * list it in the table below. The command's help, errors and file name matching derive from it.
 */
#ifndef FORMATS_EXPORT_H
#define FORMATS_EXPORT_H

#include <stdio.h>

#include "profile/selection.h"

struct format_writer {
	const char *name; /* the value of --format */
	const char *viewer_name; /* the program that reads the format, as the help names it */
	const char *file_pattern; /* fnmatch() pattern for the base name of an output file */
	bool is_binary; /* must not be written to a terminal */
	/* Writes the first event of @selection to @out. Returns 0, or -1 with an error set. */
	int (*write)(FILE *out, const struct selection *selection);
};

/*
 * Each entry refers to a NAME_writer. They are in the order of the help text, and a specific
 * file_pattern must follow a more general one. pprof is the default, and the daemon pushes it.
 */
#define FORMAT_WRITER_TABLE(entry) entry(pprof), entry(firefox), entry(speedscope)

#define FORMAT_WRITER_SYMBOL(name) name##_writer
extern const struct format_writer FORMAT_WRITER_TABLE(FORMAT_WRITER_SYMBOL);

extern const struct format_writer *const format_writers[];
extern const size_t format_writer_count;

/* Returns the writer called @name, or NULL with an error set that lists the valid names. */
const struct format_writer *format_find_writer(const char *name);

/* Returns the last writer whose file_pattern matches the base name of @path, or the default. */
const struct format_writer *format_select_writer(const char *path);

#endif
