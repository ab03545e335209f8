/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Opens the file of a new recording, and keeps existing recordings from being overwritten. */
#ifndef FORMATS_RECORDING_FILE_H
#define FORMATS_RECORDING_FILE_H

#include <aio.h>

#include "output/output_file.h"

#define RECORDING_DEFAULT_PATH "kflame.data"

/* The output file of a recording. A zeroed struct is closed. */
struct recording_file {
	int fd; /* copy of @output.fd */
	struct output output;
	struct aiocb sync_request;
	bool is_syncing;
};

/*
 * Opens @file for a new recording at @path, which is borrowed; "-" is standard output. Returns 0,
 * or -1 with an error, for example if another process is writing @path or it is a terminal.
 */
int recording_file_open(struct recording_file *file, const char *path);

/*
 * Opens @file to replace the input at @path, keeping its owner and mode and making no backup.
 * Borrows @path. Returns 0, or -1 with an error.
 */
int recording_file_open_update(struct recording_file *file, const char *path);

/* Returns whether @file is the same pipe or file as standard output. */
bool recording_file_uses_stdout(const struct recording_file *file);

/*
 * Renames @file to its final path. The previous file there becomes PATH.old, or PATH.incomplete if
 * it is an incomplete recording and PATH.old exists. Call after the first successful flush. Returns
 * 0, or -1 with an error.
 */
int recording_file_publish(struct recording_file *file);

/* Starts an asynchronous fdatasync() of @file, unless one is in progress. */
void recording_file_sync(struct recording_file *file);

/*
 * Closes @file, and discards it if it was never published. Safe to call after a failed open, or
 * twice. Returns 0, or -1 with an error.
 */
int recording_file_close(struct recording_file *file);

/*
 * Implements output_policy.check_old_file. Returns -1 with an error if @old_fd is unreadable, or is
 * a recording, perf.data, pprof or another binary profile; otherwise 0.
 */
int reject_binary_profile(struct output *output, int old_fd);
/* Works like reject_binary_profile(), but allows replacing pprof, which is an export format. */
int reject_recording(struct output *output, int old_fd);

/* The policy for the output of a command that measures while the file is open. */
extern const struct output_policy live_output_policy;

#endif
