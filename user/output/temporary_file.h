/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Temporary files that get their final name after being written. If the file system supports
 * O_TMPFILE, a file has no name until then. Otherwise it has a hidden name, which is unlinked on
 * exit() and on fatal signals.
 */
#ifndef OUTPUT_TEMPORARY_FILE_H
#define OUTPUT_TEMPORARY_FILE_H

#include "base/base.h"

/* Must not move in memory while it has a name. Only one thread may use temporary files. */
struct temporary_file {
	int dir_fd;
	int fd;
	char name[48]; /* temporary name, or empty if there is none */
	pid_t creator; /* process that created @name */
	struct temporary_file *next; /* next in the list of named files */
};

/*
 * Creates a file with mode 0600 in @dir_fd. Returns its descriptor, which the caller closes, or -1
 * with errno set.
 */
int temporary_file_create(struct temporary_file *file, int dir_fd);

/*
 * Atomically renames @file to @name. Unless @backup_name is NULL, the existing file is renamed to
 * it first. Returns 0, or -1 with errno set and @name unchanged.
 */
int temporary_file_rename(struct temporary_file *file, const char *name, const char *backup_name);

/* Unlinks the temporary name, if there is one. */
void temporary_file_unlink(struct temporary_file *file);

/* Opens the file of @fd again, with a separate offset and locks. Returns a descriptor or -1. */
int reopen_descriptor(int fd, int flags);

#endif
