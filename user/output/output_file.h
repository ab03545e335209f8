/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The interface through which kflame writes every file. A regular file is written as a temporary
 * file, and replaces the old file only when it is published. An input, or a file that another
 * process is writing, is never replaced. Pipes, devices and inherited descriptors are written
 * directly.
 */
#ifndef OUTPUT_OUTPUT_FILE_H
#define OUTPUT_OUTPUT_FILE_H

#include <stdio.h>

#include "output/path.h"
#include "output/temporary_file.h"

struct output;

/* How an output is created and replaced. A zeroed policy suits a file that is written at once. */
struct output_policy {
	/*
	 * Optional check of an existing, non-empty file, called on opening and again on publishing.
	 * @old_fd is an O_PATH descriptor if the file is unreadable. Returns 0, or -1 to refuse to
	 * replace the file.
	 */
	int (*check_old_file)(struct output *output, int old_fd);
	bool exclusive; /* reserve the name from opening to closing */
	bool append; /* append to the existing file instead of replacing it */
	bool private; /* use mode 0600, regardless of what the inputs allow */
	bool rename_only; /* never write through a symlink, or copy into the old file */
	bool updates_input; /* replace the input, with the same owner and mode */
	bool ignore_sudo; /* keep this process's user as the owner, even under sudo */
};

enum output_method {
	OUTPUT_CLOSED,
	OUTPUT_DIRECT, /* @fd is the destination: a stream, or an appended or published file */
	OUTPUT_RENAME, /* @fd is the file of @temporary, which publishing renames */
	OUTPUT_COPY, /* @fd is a memfd, because the directory is not writable */
};

/* An output file. A zeroed output is closed. An open output must not move in memory. */
struct output {
	FILE *file; /* buffered stream; write to either @file or @fd */
	int fd;
	const char *path; /* name to show in messages */
	/* Suffix under which to keep the old file; set by check_old_file(). */
	const char *backup_suffix;
	struct output_policy policy;
	enum output_method method;
	struct output_entry entry;
	struct temporary_file temporary;
	int lock_fd; /* holds the lock for an inherited @fd, which may outlive this process */
	int write_error; /* errno of the first failed write to @file */
	bool has_old_data; /* the existing file is not empty */
};

/*
 * Opens @path for writing, or standard output if @path is NULL or "-". @path must outlive @output.
 * Returns 0, or -1 with @output closed.
 */
int output_open(struct output *output, const char *path, const struct output_policy *policy);
/* Opens @name, relative to @dir_fd, as output_open() does. Messages show @path as its name. */
int output_open_at(struct output *output, int dir_fd, const char *name, const char *path,
		   const struct output_policy *policy);

/*
 * Flushes a log, and publishes it early if that replaces no file, so that it can be read while it
 * grows. Returns 0 or -1.
 */
int output_flush(struct output *output);

/* Flushes @output and gives it its final name. Later writes go to that file. Returns 0 or -1. */
int output_publish(struct output *output);

/* Publishes and closes @output, unless it is already closed. Returns 0 or -1. */
int output_close(struct output *output);

/*
 * Closes @output if it is open, and discards the file unless it was published. Preserves the error
 * message and errno.
 */
void output_discard(struct output *output);

/*
 * Opens the regular file whose name is @output's plus @suffix, and sets @fd to its descriptor, or
 * to -1 if there is none. Returns 0, or -1 if the file cannot be opened, is an input or is being
 * written. The caller closes @fd even after a failure.
 */
int output_open_old_file(const struct output *output, const char *suffix, int *fd);

#endif
