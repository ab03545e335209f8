/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A sampling session of the module, whose samples are decoded into a profile. */
#ifndef CAPTURE_CAPTURE_H
#define CAPTURE_CAPTURE_H

#include "capture/settings.h"
#include "debuginfo/symbolize.h"
#include "profile/quality.h"

struct capture;

/*
 * Creates a session as @settings specify, and adds its events to @profile; drains later add the
 * stacks, frames and threads. Borrows both. This and the functions below pass each message for the
 * user to @on_notice as it arises. Returns NULL on failure.
 */
struct capture *capture_create(const struct capture_settings *settings, struct profile *profile,
			       notice_fn *on_notice);
void capture_destroy(struct capture *capture);

/*
 * Duplicates the session's file descriptor, which keeps the session running after
 * capture_destroy(). Returns the new descriptor, or -1.
 */
int capture_duplicate_session(const struct capture *capture);

/*
 * Loads the unwind tables of the program at @path, and of this process's dynamic loader and libc,
 * into the module. Call it before the program runs. Does nothing in frame pointer mode.
 */
void capture_preload_tables(struct capture *capture, const char *path);

/* Starts sampling, and sets the profile's start time. Returns 0 or -1. */
int capture_start(struct capture *capture);
/*
 * Stops sampling. Returns 0 or -1. Also fails if no event could trigger, because all are kprobes
 * whose functions were never loaded.
 */
int capture_stop(struct capture *capture);

/*
 * Adds notices to the profile about irqs-off skid in @sample_counts, and about what the sources
 * could not record. Also reports them to the user unless @quiet. Call after the last drain.
 */
void capture_add_final_notices(struct capture *capture, const struct sample_counts *sample_counts,
			       bool quiet);

/*
 * Waits until a ring needs draining, an unwind table has been compiled, @fd is readable, or
 * @timeout_ms has elapsed. Returns whether @fd is readable.
 */
bool capture_wait(struct capture *capture, int fd, int timeout_ms);

/*
 * Decodes the samples in the rings, calls @on_samples with each batch, and updates the profile's
 * event totals.
 */
void capture_drain(struct capture *capture,
		   void (*on_samples)(void *context, const struct sample *samples, size_t count),
		   void *context);

/*
 * Clears the caches that refer to the profile's stacks, frames and threads, so that later samples
 * refer only to new entries. Call after dropping or renumbering those. Must not be used with
 * off-CPU sampling, which buffers samples between drains.
 */
void capture_reset_caches(struct capture *capture);

/*
 * Finalizes the names of JIT frames, and appends to @held the open files that symbolize_profile()
 * could not find by their paths. The caller closes them. Call after the last drain.
 */
void capture_finish_names(struct capture *capture, held_files *held);

#endif
