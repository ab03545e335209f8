/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes batches to the store as a sequence of recordings. Write errors are never fatal. */
#ifndef DAEMON_ARCHIVE_H
#define DAEMON_ARCHIVE_H

#include "daemon/profile_segment.h"
#include "daemon/store.h"

/* Initialize by zeroing and setting @store. */
struct archive {
	struct store *store;
	struct profile_segment segment; /* holds only the samples that have not been written yet */
	struct recording_writer *writer; /* NULL until the first flush sets @file and @output */
	struct rotating_file file;
	struct output output;
	u64 last_flush_time; /* end time of the last flushed batch, or 0 */
	struct event flushed_counts; /* the totals of @segment's event at the last flush */
	bool failing; /* the last write failed, and the error has been reported */
};

/* Buffers the samples of @batch, and flushes them if the --flush interval has elapsed. */
void archive_add_batch(struct archive *archive, const struct batch *batch);

/* Flushes and closes the current file, if there is one. */
void archive_finish(struct archive *archive);

#endif
