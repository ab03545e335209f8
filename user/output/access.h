/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The owner and mode of output files, which are derived from those of the process's inputs. */
#ifndef OUTPUT_ACCESS_H
#define OUTPUT_ACCESS_H

#include <sys/stat.h>

#include "base/base.h"

static inline bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Registers @fd as an input: no output may replace it, or have a more permissive mode. */
void output_register_input(int fd);
/* Returns whether @file was registered with output_register_input(). */
bool output_is_input(const struct stat *file);

/* Returns whether @owner is root, this process's user, or the user who ran sudo. */
bool output_trusts_owner(uid_t owner);

/* Under sudo, makes the invoking user the owner of @fd. A failure prints a notice with @path. */
void output_set_owner(int fd, const char *path);

/*
 * Sets the new file @fd to the most permissive mode that both the inputs and the file @replaced
 * allow. If @replaced is NULL, the umask applies instead. Without inputs, the data comes from a
 * live capture, and the mode is 0600.
 */
void output_set_mode(int fd, const struct stat *replaced);

/*
 * Removes the permissions of the existing file @fd that the inputs do not allow. Returns 0, or -1
 * if the file may remain readable by more users than allowed.
 */
int output_restrict_mode(int fd);

/* Copies the owner, group and mode of @replaced to @fd, as far as this process is permitted. */
void output_copy_access(int fd, const struct stat *replaced);

#endif
