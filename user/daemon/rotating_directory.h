/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A directory of the daemon's files, with names such as kflame-00000012-20250309T140000Z.data. The
 * sequence number orders them, because dates do not if the clock is set back.
 */
#ifndef DAEMON_ROTATING_DIRECTORY_H
#define DAEMON_ROTATING_DIRECTORY_H

#include "base/array.h"
#include "output/output_file.h"

struct rotating_directory {
	int fd; /* -1 if the directory does not exist */
	char *path;
	const char *suffix; /* file name suffix, such as ".data"; borrowed */
	u64 last_sequence;
	bool writable;
	char *output_path; /* path of the most recently created file */
};

struct rotating_file {
	char name[64];
	u64 sequence;
	u64 date; /* date in the name, in nanoseconds since 1970; the name has only seconds */
	u64 mtime; /* nanoseconds since 1970 */
	u64 size; /* bytes */
};

typedef ARRAY(struct rotating_file) rotating_files;

/*
 * Opens the directory @path. With @create, it is created if necessary, and locked. Otherwise a
 * missing directory is treated as empty. Returns 0, or -1 with an error. Call
 * rotating_directory_close() even after a failure.
 */
int rotating_directory_open(struct rotating_directory *directory, const char *path,
			    const char *suffix, bool create);
void rotating_directory_close(struct rotating_directory *directory);

/*
 * Reopens @directory if it was removed or renamed. Returns 1 if it was, 0 if not, or -1 on error.
 */
int rotating_directory_refresh(struct rotating_directory *directory);

/* Returns whether the name of @file still refers to the file that @status describes. */
bool rotating_directory_contains(const struct rotating_directory *directory,
				 const struct rotating_file *file, const struct stat *status);

/* Returns the files, oldest first, in an array that the caller deinitializes. Thread-safe. */
rotating_files rotating_directory_list(const struct rotating_directory *directory);
/* Deletes @file if it exists. Returns 0, or -1 with an error. Thread-safe. */
int rotating_directory_remove(const struct rotating_directory *directory,
			      const struct rotating_file *file);

/*
 * Fills @file with the next sequence number and @date, and opens @output, which gets that name when
 * it is published. Only one output may be open per directory. Returns 0, or -1 with an error.
 */
int rotating_directory_create_file(struct rotating_directory *directory, u64 date,
				   struct rotating_file *file, struct output *output);

#endif
