// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads a recording, symbolizes it, and writes it to a new file or in place. */
#include "recorder/symbolize_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/number_format.h"
#include "debuginfo/symbolize.h"
#include "formats/format.h"
#include "formats/recording/file.h"
#include "formats/recording/writer.h"
#include "output/access.h"
#include "output/lock.h"

struct symbolizer {
	const char *input_path;
	const char *output_path; /* NULL to replace the input */
	const struct file_search *search;
	struct profile profile;
	struct stat input_status;
	bool input_is_being_written;
};

/* Reads the input, and prints and records its warnings. Fails if it is not a kflame recording. */
static int read_recording(struct symbolizer *symbolizer)
{
	const char *path = symbolizer->input_path;
	__cleanup_close int fd =
		strcmp(path, "-") != 0 ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
	struct profile *profile = &symbolizer->profile;

	if (fd < 0 || fstat(fd, &symbolizer->input_status))
		return fail("cannot open %s: %m", path);
	output_register_input(fd);
	symbolizer->input_is_being_written = file_is_being_written(fd);
	if (format_read(fd, profile))
		return fail("cannot read %s: %s", path, error_get_message());
	if (strcmp(profile_get_metadata(profile, "format"), recording_format.name) != 0)
		return fail(
			"%s is not a kflame recording: pass --debug-dir to the command that reads it",
			path);
	array_for_each(warning, &profile->warnings) {
		print_notice("%s", profile_get_string(profile, *warning));
		profile_set_metadata(profile, "notice", profile_get_string(profile, *warning));
	}
	return 0;
}

static bool replaces_input(const struct symbolizer *symbolizer)
{
	struct stat output_status;

	return !symbolizer->output_path ||
	       (!stat(symbolizer->output_path, &output_status) &&
		is_same_file(&output_status, &symbolizer->input_status));
}

static int write_recording(struct symbolizer *symbolizer)
{
	bool in_place = replaces_input(symbolizer);
	__cleanup_free char *real_path =
		lrealpath(symbolizer->output_path ?: symbolizer->input_path);
	struct recording_file file;
	int result = in_place ? recording_file_open_update(&file, real_path) :
				recording_file_open(&file, symbolizer->output_path);

	result = result || recording_write(file.fd, &symbolizer->profile) ||
		 recording_file_publish(&file);
	return recording_file_close(&file) || result ? -1 : 0;
}

static int symbolize_and_write(struct symbolizer *symbolizer)
{
	struct profile *profile = &symbolizer->profile;
	struct symbolize_counts counts;
	u64 unnamed_count = 0;

	if (read_recording(symbolizer))
		return -1;
	if (replaces_input(symbolizer) && symbolizer->input_is_being_written)
		return fail("will not replace %s: another process is writing it; use -o",
			    symbolizer->input_path);
	if (replaces_input(symbolizer) && profile->warnings.count)
		return fail("will not replace a recording that was only partially read: use -o");
	if (replaces_input(symbolizer) && !S_ISREG(symbolizer->input_status.st_mode))
		return fail("%s is not a regular file, and cannot be replaced: use -o",
			    symbolizer->input_path);
	if (symbolize_profile(profile, symbolizer->search, NULL, &counts))
		return -1;
	array_deinit(&profile->frame_updates);
	array_for_each(frame, &profile->frames)
		unnamed_count += !frame->name;
	print_notice("added %s name%s and %s line%s; frames still unnamed: %s",
		     format_count(counts.nr_named).text, get_plural_suffix(counts.nr_named),
		     format_count(counts.nr_with_lines).text,
		     get_plural_suffix(counts.nr_with_lines), format_count(unnamed_count).text);
	return counts.nr_named || counts.nr_with_lines || !replaces_input(symbolizer) ?
		       write_recording(symbolizer) :
		       0;
}

int symbolize_file(const char *input_path, const char *output_path,
		   const struct file_search *search)
{
	struct symbolizer symbolizer = { input_path, output_path, search };
	int result;

	profile_init(&symbolizer.profile);
	result = symbolize_and_write(&symbolizer);
	profile_deinit(&symbolizer.profile);
	return result;
}
