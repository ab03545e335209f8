/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Adds function names, source lines and inlined functions from debug data to a profile's frames. */
#ifndef DEBUGINFO_SYMBOLIZE_H
#define DEBUGINFO_SYMBOLIZE_H

#include "debuginfo/file_search.h"

/* The metadata key that is set once a profile has been symbolized. */
#define METADATA_DEBUG_DATA "debug data"

/* A sampled file that is held open because it is not accessible by its path. */
struct held_file {
	u32 object; /* index in the profile's objects */
	int fd;
};

typedef ARRAY(struct held_file) held_files;

struct symbolize_counts {
	u64 nr_named; /* frames that gained a name */
	u64 nr_with_lines; /* frames that gained a source line */
};

/*
 * Adds missing names and source lines to the frames of @profile, from the files that @search finds
 * or that are open in @held, which may be NULL. Prints a notice for each file that it skips, and
 * fills in @counts. The caller must be single-threaded. Returns 0, or -1 with an error, in which
 * case partial results are kept.
 */
int symbolize_profile(struct profile *profile, const struct file_search *search,
		      const held_files *held, struct symbolize_counts *counts);

#endif
