// SPDX-License-Identifier: GPL-2.0-or-later
/* Merges the recordings in a directory into one profile, counting duplicate samples once. */
#include "formats/recording/directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/number_format.h"
#include "base/error.h"
#include "formats/format.h"
#include "formats/recording/overlap.h"
#include "formats/recording/reader.h"
#include "profile/filter.h"
#include "profile/merger.h"

struct file_entry {
	char *name;
	struct date_range dates;
	/* The counts are set only if another file has the same start date, and so may be a copy. */
	size_t sample_count;
	size_t debug_data_count; /* frames with a name, plus frames with a source line */
};

struct directory_reader {
	int dir_fd;
	struct date_range range;
	struct date_range total_range; /* dates that all recordings in the directory span */
	ARRAY(struct file_entry) files; /* recordings that overlap @range */
	ARRAY(struct file_entry) later_files; /* recordings that start after @range */
	ARRAY(struct date_range) covered_ranges; /* date range of each merged recording */
	struct profile *profile;
	struct merger merger;
	struct overlap_index overlaps;
};

static void directory_reader_deinit(struct directory_reader *reader)
{
	array_for_each(file, &reader->files)
		free(file->name);
	array_for_each(file, &reader->later_files)
		free(file->name);
	array_deinit(&reader->files);
	array_deinit(&reader->later_files);
	array_deinit(&reader->covered_ranges);
	merger_deinit(&reader->merger);
	overlap_index_deinit(&reader->overlaps);
}

/*
 * Opens the file @name into @fd. Returns 0, or -1 with an error. Succeeds with @fd set to -1 if
 * @name is not a regular file, or if a daemon has just deleted it.
 */
static int open_file(const struct directory_reader *reader, const char *name, int *fd)
{
	struct stat file_stat;

	*fd = -1;
	if (fstatat(reader->dir_fd, name, &file_stat, 0) || !S_ISREG(file_stat.st_mode))
		return 0;
	*fd = openat(reader->dir_fd, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	return *fd < 0 && errno != ENOENT ? fail("failed to open: %m") : 0;
}

/* Turns the current error into a warning, so that one bad file does not fail the entire read. */
static void warn_file_skipped(const struct directory_reader *reader, const char *name)
{
	profile_add_warning(reader->profile, "skipped %s: %s", name, error_get_message());
}

/*
 * Returns the date range of the compressed recording @fd, or ALL_DATES on failure. It is not
 * seekable, so this reads everything except its samples.
 */
static struct date_range read_compressed_dates(int fd)
{
	struct profile recording __cleanup(profile_deinit);

	profile_init(&recording);
	if (lseek(fd, 0, SEEK_SET) ||
	    recording_read_range(fd, &recording, (struct date_range){ INT64_MAX, UINT64_MAX }) ||
	    !recording.start_date || recording.warnings.count)
		return ALL_DATES;
	return (struct date_range){ recording.start_date,
				    recording.start_date + profile_get_duration(&recording) };
}

/* Reads the date range of @fd into @dates. Returns false if @fd is not a kflame recording. */
static bool read_file_dates(const struct directory_reader *reader, const char *name, int fd,
			    struct date_range *dates)
{
	const struct format_reader *format;

	if (is_recording_file(fd)) {
		*dates = recording_get_date_range(fd);
		return true;
	}
	format = format_identify_binary(fd);
	if (format == &perf_format)
		profile_add_warning(
			reader->profile,
			"skipped %s: perf.data is supported only as a single input file", name);
	if (format != &recording_format)
		return false;
	*dates = read_compressed_dates(fd);
	return true;
}

static void add_directory_entry(struct directory_reader *reader, const char *name)
{
	__cleanup_close int fd;
	struct date_range dates;

	if (open_file(reader, name, &fd))
		warn_file_skipped(reader, name);
	if (fd < 0 || !read_file_dates(reader, name, fd, &dates))
		return;
	if (!date_range_is_all(dates)) {
		reader->total_range.since = MIN(reader->total_range.since, dates.since);
		reader->total_range.until = MAX(reader->total_range.until, dates.until);
	}
	if (dates.since >= reader->range.until)
		*array_push(&reader->later_files) = (struct file_entry){ xstrdup(name), dates };
	else if (dates.until > reader->range.since)
		*array_push(&reader->files) = (struct file_entry){ xstrdup(name), dates };
}

/* Orders by start date. Among copies, the most complete sorts first and is the one counted. */
static int compare_files(const void *left, const void *right)
{
	const struct file_entry *a = left, *b = right;

	return COMPARE(a->dates.since, b->dates.since)			 ?:
		       COMPARE(b->sample_count, a->sample_count)	 ?:
		       COMPARE(b->debug_data_count, a->debug_data_count) ?:
									   strcmp(a->name, b->name);
}

static void count_file_contents(const struct directory_reader *reader, struct file_entry *file)
{
	struct profile recording __cleanup(profile_deinit);
	__cleanup_close int fd;

	profile_init(&recording);
	if (open_file(reader, file->name, &fd) || fd < 0 ||
	    recording_read_range(fd, &recording, reader->range))
		return;
	file->sample_count = recording.samples.count;
	array_for_each(frame, &recording.frames)
		file->debug_data_count += !!frame->name + !!frame->source;
}

static void sort_files(struct directory_reader *reader)
{
	struct file_entry *files = reader->files.items;

	array_sort(&reader->files, compare_files);
	for (size_t i = 0; i < reader->files.count; i++) {
		if ((i && files[i - 1].dates.since == files[i].dates.since) ||
		    (i + 1 < reader->files.count &&
		     files[i + 1].dates.since == files[i].dates.since))
			count_file_contents(reader, &files[i]);
	}
	array_sort(&reader->files, compare_files);
}

static int find_files(struct directory_reader *reader)
{
	struct dirent **entries;
	int count = scandirat(reader->dir_fd, ".", &entries, NULL, NULL);

	if (count < 0)
		return fail("%m");
	for (int i = 0; i < count; i++) {
		add_directory_entry(reader, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	sort_files(reader);
	return 0;
}

/*
 * Extends the time window of @profile to cover @recording. Returns the offset that converts times
 * in @recording to the clock of @profile, which may belong to another boot.
 */
static u64 merge_time_window(struct profile *profile, const struct profile *recording,
			     bool is_first)
{
	u64 start = profile->start_time + (recording->start_date - profile->start_date);
	u64 start_shift = profile->start_date - MIN(profile->start_date, recording->start_date);

	if (is_first) {
		profile->start_date = recording->start_date;
		profile->start_time = recording->start_time;
		profile->end_time = recording->end_time;
		return 0;
	}
	/* Only a corrupt recording, whose date was unknown, can have been read out of order. */
	if (start_shift) {
		profile->start_date -= start_shift;
		profile->end_time += start_shift;
		array_for_each(sample, &profile->samples)
			sample->time += start_shift;
		start = profile->start_time;
	}
	profile->end_time = MAX(profile->end_time, start + profile_get_duration(recording));
	return start - recording->start_time;
}

/* Merges the samples and event totals of @recording, adding @time_shift to the sample times. */
static int merge_samples(struct directory_reader *reader, const struct profile *recording,
			 u64 time_shift)
{
	struct profile *profile = reader->profile;
	u8 event_map[MAX_EVENTS];

	merger_set_source(&reader->merger, recording);
	for (size_t i = 0; i < recording->events.count; i++) {
		int event = merger_intern_event(&reader->merger, i);

		if (event < 0)
			return -1;
		event_map[i] = event;
		event_add_totals(&profile->events.items[event], &recording->events.items[i], 1);
	}
	array_for_each(sample, &recording->samples) {
		sample->time += time_shift;
		merger_add_sample(&reader->merger, sample, event_map[sample->event]);
	}
	return 0;
}

static int merge_recording(struct directory_reader *reader, const struct profile *recording)
{
	struct profile *profile = reader->profile;

	*array_push(&reader->covered_ranges) =
		(struct date_range){ recording->start_date,
				     recording->start_date + profile_get_duration(recording) };
	if (merge_samples(reader, recording,
			  merge_time_window(profile, recording, !profile->events.count)))
		return -1;
	profile->missing_fields |= recording->missing_fields;
	profile->has_range |= recording->has_range;
	merger_copy_updates(&reader->merger);
	return 0;
}

/*
 * Crops from @recording the time that an earlier file with the same samples has covered. Returns
 * false if nothing remains.
 */
static bool crop_duplicate_time(struct directory_reader *reader, const char *name,
				struct profile *recording)
{
	const struct recording_fingerprint *original =
		overlap_index_find(&reader->overlaps, recording);
	u64 start_date = recording->start_date;

	if (!original)
		return true;
	if (filter_crop(recording, (struct date_range){ original->end_date, UINT64_MAX })) {
		profile_add_warning(
			reader->profile,
			"skipped %s: it duplicates samples of %s, which are counted once", name,
			original->name);
		return false;
	}
	profile_add_warning(
		reader->profile, "%s: its first %s duplicate samples of %s, which are counted once",
		name, format_duration(recording->start_date - start_date).text, original->name);
	return true;
}

static int merge_or_skip_file(struct directory_reader *reader, const struct file_entry *file)
{
	const struct file_entry *next = file + 1;
	struct profile recording __cleanup(profile_deinit);
	const char *name = file->name;
	__cleanup_close int fd;

	profile_init(&recording);
	if (open_file(reader, name, &fd) ||
	    (fd >= 0 && recording_read_range(fd, &recording, reader->range))) {
		warn_file_skipped(reader, name);
		return 0;
	}
	overlap_index_expire(&reader->overlaps, file->dates.since);
	if (fd < 0 || filter_crop(&recording, reader->range) ||
	    !crop_duplicate_time(reader, name, &recording))
		return 0;
	if (next < reader->files.items + reader->files.count &&
	    next->dates.since < file->dates.until)
		overlap_index_add(&reader->overlaps, name, &recording);
	array_for_each(warning, &recording.warnings)
		profile_add_warning(reader->profile, "%s: %s", name,
				    profile_get_string(&recording, *warning));
	return merge_recording(reader, &recording);
}

/* Merges the intervals that began in the range and ended in the later file @name. */
static int read_later_file(struct directory_reader *reader, const char *name)
{
	const struct profile *profile = reader->profile;
	struct profile recording __cleanup(profile_deinit);
	__cleanup_close int fd;

	profile_init(&recording);
	if (open_file(reader, name, &fd) ||
	    (fd >= 0 && recording_read_range(fd, &recording, reader->range))) {
		warn_file_skipped(reader, name);
		return 0;
	}
	profile_clip_samples(&recording, filter_convert_dates(&recording, reader->range));
	if (!recording.clips.count)
		return 0;
	array_for_each(event, &recording.events)
		event->nr_triggered = event->nr_lost = event->nr_in_profiler = event->nr_throttled =
			event->nr_filtered_out = 0;
	profile_count_triggered(&recording);
	return merge_samples(reader, &recording,
			     profile_date_to_time(profile, recording.start_date) -
				     recording.start_time);
}

/*
 * Merges intervals from all files after the range. An interval is written when it ends, which may
 * be any number of files after it began.
 */
static int read_later_files(struct directory_reader *reader)
{
	if (!profile_has_intervals(reader->profile))
		return 0;
	array_sort(&reader->later_files, compare_files);
	array_for_each(file, &reader->later_files) {
		bool is_copy = file > reader->later_files.items &&
			       file[-1].dates.since == file->dates.since;

		if (!is_copy && read_later_file(reader, file->name))
			return -1;
	}
	return 0;
}

static int compare_ranges(const void *a, const void *b)
{
	return COMPARE(((const struct date_range *)a)->since,
		       ((const struct date_range *)b)->since);
}

static void find_gaps(struct directory_reader *reader)
{
	struct profile *profile = reader->profile;
	u64 time_shift = profile->start_time - profile->start_date,
	    covered_until = profile->start_date;

	array_sort(&reader->covered_ranges, compare_ranges);
	array_for_each(dates, &reader->covered_ranges) {
		if (dates->since > covered_until)
			*array_push(&profile->gaps) = (struct gap){ covered_until + time_shift,
								    dates->since + time_shift };
		covered_until = MAX(covered_until, dates->until);
	}
}

static int report_no_recordings(const struct directory_reader *reader)
{
	const struct profile *profile = reader->profile;

	if (reader->total_range.until)
		return fail("nothing was recorded in that range: its recordings run from %s to %s",
			    format_date(reader->total_range.since).text,
			    format_date(reader->total_range.until).text);
	return fail("%s", profile->warnings.count ?
				  profile_get_string(profile, profile->warnings.items[0]) :
				  "no recording found in the directory");
}

int recording_directory_read(int dir_fd, struct profile *profile, struct date_range range)
{
	struct directory_reader reader __cleanup(
		directory_reader_deinit) = { dir_fd, range, { UINT64_MAX, 0 } };

	reader.profile = profile;
	merger_init(&reader.merger, profile);
	if (find_files(&reader))
		return -1;
	array_for_each(file, &reader.files) {
		if (merge_or_skip_file(&reader, file))
			return -1;
	}
	if (!profile->events.count)
		return report_no_recordings(&reader);
	if (read_later_files(&reader))
		return -1;
	find_gaps(&reader);
	profile_set_metadata(profile, "format", "folder of kflame recordings");
	return format_check_weights(profile);
}
