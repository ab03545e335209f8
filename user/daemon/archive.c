// SPDX-License-Identifier: GPL-2.0-or-later
/* Flushes and rotates the daemon's recordings, and recovers from write errors. */
#include "daemon/archive.h"

#include <errno.h>

#include "base/error.h"
#include "formats/recording/writer.h"

/* Retention deletes one file at a time, so several are needed to keep most of --max-size in use. */
#define MIN_FILE_COUNT 8

static void close_writer(struct archive *archive)
{
	output_discard(&archive->output);
	recording_writer_destroy(archive->writer);
	archive->writer = NULL;
	store_invalidate_size(archive->store);
}

static void close_file(struct archive *archive)
{
	close_writer(archive);
	profile_segment_clear(&archive->segment);
}

/*
 * Checks that the open file still has its name. If it was deleted, the unwritten samples start a
 * new file. Returns true if it was renamed, in which case the caller must finish it.
 */
static bool handle_moved_file(struct archive *archive)
{
	const struct rotating_directory *directory = &archive->store->recordings;
	struct stat status = {};

	if (!archive->writer || (!fstat(archive->output.fd, &status) &&
				 rotating_directory_contains(directory, &archive->file, &status)))
		return false;
	print_notice("%s was %s: starting a new file", archive->output.path,
		     status.st_nlink ? "renamed" : "deleted");
	if (status.st_nlink)
		return true;
	close_writer(archive);
	profile_segment_move_start(&archive->segment, archive->last_flush_time,
				   &archive->flushed_counts);
	return false;
}

static int write_samples(struct archive *archive, bool finish_file)
{
	struct profile *profile = &archive->segment.profile;
	struct store *store = archive->store;
	u64 size;
	int result;

	if (!archive->writer) {
		if (store_refresh(store) ||
		    rotating_directory_create_file(&store->recordings, profile->start_date,
						   &archive->file, &archive->output))
			return -1;
		archive->writer = recording_writer_create(archive->output.fd, profile);
	}
	recording_writer_add(archive->writer, profile->samples.items, profile->samples.count);
	profile->samples.count = 0;
	result = finish_file ? recording_writer_finish(archive->writer) :
			       recording_writer_flush(archive->writer);
	size = recording_writer_get_size(archive->writer);
	store->size += size - archive->file.size;
	archive->file.size = size;
	archive->flushed_counts = profile->events.items[0];
	return result ?: output_publish(&archive->output);
}

/*
 * Reports a failed write and closes the file, which keeps its earlier flushes. The next flush
 * creates a new file.
 */
static void handle_write_error(struct archive *archive)
{
	bool is_disk_full = errno == ENOSPC || errno == EDQUOT;

	if (!archive->failing)
		print_notice("%s; samples are dropped until writing works again",
			     error_get_message());
	archive->failing = true;
	if (is_disk_full)
		store_free_space(archive->store);
	close_file(archive);
}

static void flush_samples(struct archive *archive, bool finish_file)
{
	/* A failure here matters only for a new file, and write_samples() then reports it. */
	store_refresh(archive->store);
	finish_file |= handle_moved_file(archive);
	archive->last_flush_time = archive->segment.profile.end_time;
	if (write_samples(archive, finish_file)) {
		handle_write_error(archive);
		return;
	}
	if (archive->failing)
		print_notice("writing to %s works again", archive->store->recordings.path);
	archive->failing = false;
	if (finish_file)
		close_file(archive);
}

void archive_add_batch(struct archive *archive, const struct batch *batch)
{
	const struct daemon_settings *settings = archive->store->settings;

	if (profile_segment_has_clock_step(&archive->segment, batch))
		archive_finish(archive);
	profile_segment_add_batch(&archive->segment, batch);
	if (!archive->last_flush_time ||
	    batch->end_time - archive->last_flush_time >= settings->flush_interval)
		flush_samples(archive,
			      archive->writer &&
				      archive->file.size >= settings->max_size / MIN_FILE_COUNT);
}

void archive_finish(struct archive *archive)
{
	if (archive->segment.source)
		flush_samples(archive, true);
}
