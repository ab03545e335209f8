/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Resolves an output path to a name in an open directory, so that no later symlink can redirect it.
 */
#ifndef OUTPUT_PATH_H
#define OUTPUT_PATH_H

#include <sys/stat.h>

#include "base/base.h"

struct output_entry {
	int dir_fd;
	char *name;
	mode_t type; /* S_IFMT bits, or 0 if there is no such file; S_IFLNK only in procfs */
	bool through_symlink; /* the path's last component was a symlink */
};

/*
 * Resolves @path, relative to @dir_fd, into @entry. Returns 0 or -1. Rejects a block device, and a
 * symlink or FIFO that an untrusted user owns. Call output_entry_deinit() even after a failure.
 */
int output_entry_resolve(struct output_entry *entry, int dir_fd, const char *path);
void output_entry_deinit(struct output_entry *entry);

/*
 * Opens @entry, which is not a regular file, for writing. For /dev/fd/N it duplicates descriptor N.
 * Returns the descriptor, or -1 with errno set.
 */
int output_entry_open_stream(const struct output_entry *entry);

#endif
