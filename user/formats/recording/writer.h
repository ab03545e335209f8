/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes a recording incrementally. docs/format.md specifies the format. */
#ifndef FORMATS_RECORDING_WRITER_H
#define FORMATS_RECORDING_WRITER_H

#include "profile/profile.h"

struct recording_writer;

/* Creates a writer of @profile to @fd, which may be a pipe. Borrows both; writes nothing yet. */
struct recording_writer *recording_writer_create(int fd, const struct profile *profile);
void recording_writer_destroy(struct recording_writer *writer);

/* Buffers @count @samples. Their stacks and threads must be in the profile by the next flush. */
void recording_writer_add(struct recording_writer *writer, const struct sample *samples,
			  size_t count);

/*
 * Writes the rows added to the profile since the last flush, its time window and event totals, and
 * the buffered samples. All of that stays readable even if the writer never finishes. Returns 0, or
 * -1 with an error.
 */
int recording_writer_flush(struct recording_writer *writer);

/* Flushes @writer, then writes the index and the trailer. Returns 0, or -1 with an error. */
int recording_writer_finish(struct recording_writer *writer);

/* Writes @profile and its samples to @fd as a complete recording. Returns 0 or -1. */
int recording_write(int fd, const struct profile *profile);

/* Returns the number of bytes written to the file so far. */
u64 recording_writer_get_size(const struct recording_writer *writer);

#endif
