/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Loads a profile from a file, a directory of recordings or a pipe, and adds its debug data. */
#ifndef FORMATS_LOAD_H
#define FORMATS_LOAD_H

#include "base/time_parse.h"
#include "debuginfo/file_search.h"
#include "formats/input.h"

/*
 * Reads the samples within @range from @path into the empty @profile. A @path of "-" is standard
 * input. NULL is standard input if that is a pipe or a file, and otherwise the default recording.
 * Returns 0, or -1 with an error.
 */
int load_profile(struct profile *profile, const char *path, struct date_range range,
		 struct read_options options);

/* Reads like load_profile(), but from @fd. @name identifies the input in error messages. */
int load_profile_from_fd(struct profile *profile, int fd, const char *name, struct date_range range,
			 struct read_options options);

/*
 * Symbolizes @profile if the user specified debug files in @search, or if @needs_lines and it has
 * never been symbolized. A symbolized recording thus gives the same output on every machine.
 * Returns 0, or -1 with an error.
 */
int load_debug_data(struct profile *profile, const struct file_search *search, bool needs_lines);

#endif
