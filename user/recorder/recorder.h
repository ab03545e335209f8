/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs one recording, from the start of sampling to the summary. */
#ifndef RECORDER_RECORDER_H
#define RECORDER_RECORDER_H

#include "capture/capture.h"

/* A consumer of samples as they arrive. */
struct recorder_sink {
	void (*on_sample)(void *context, const struct profile *profile,
			  const struct sample *sample);
	/*
	 * Called after each drain. Every sample from before @time has been delivered; @time is
	 * UINT64_MAX after the last drain. Returns 0, or -1 to end the recording with an error.
	 */
	int (*flush)(void *context, const struct profile *profile, u64 time);
	void *context;
};

/* A sink that discards every sample. */
extern const struct recorder_sink recorder_discard;

/* Set at most one of @sink and @path. With neither, the recording is written to @fd. */
struct recorder_output {
	const struct recorder_sink *sink;
	const char *path; /* "-" for standard output */
	int fd; /* output descriptor, owned by the caller */
	bool quiet; /* print no progress and no summary */
	const struct file_search *search; /* where to find debug data, or NULL to add none */
};

struct recorder;

/* Returns a recorder that samples as @settings specify, into @output. Borrows @settings. */
struct recorder *recorder_create(const struct capture_settings *settings,
				 const struct recorder_output *output);

/*
 * Records until @command, which may be empty, or the targets exit, or a signal arrives. Returns 0
 * or -1. After a failure, the file keeps the samples that were flushed.
 */
int recorder_run(struct recorder *recorder, char **command);

/* Returns the exit status of the profiled command after a successful run, or 0 if there is none. */
int recorder_get_command_status(const struct recorder *recorder);

/*
 * Frees @recorder, and ends its command: after a failure it waits for the command to exit, and
 * otherwise sends SIGTERM if the command is still running. So report any error before this call.
 */
void recorder_destroy(struct recorder *recorder);

#endif
