// SPDX-License-Identifier: GPL-2.0-or-later
/* Opens an input, reads it into a profile, and symbolizes it on demand. */
#include "formats/load.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/error.h"
#include "debuginfo/symbolize.h"
#include "formats/format.h"
#include "formats/recording/directory.h"
#include "formats/recording/file.h"
#include "output/access.h"
#include "profile/filter.h"

int load_profile_from_fd(struct profile *profile, int fd, const char *name, struct date_range range,
			 struct read_options options)
{
	struct stat status;
	int result;

	if (fstat(fd, &status))
		return fail("cannot read %s: %m", name);
	output_register_input(fd);
	if (S_ISDIR(status.st_mode))
		result = recording_directory_read(fd, profile, range);
	else
		result = format_read_with(fd, profile, options) ?: filter_crop(profile, range);
	return result ? fail("cannot read %s: %s", name, error_get_message()) : 0;
}

static bool is_stdin_pipe_or_file(void)
{
	struct stat status;

	return !fstat(STDIN_FILENO, &status) &&
	       (S_ISFIFO(status.st_mode) || S_ISREG(status.st_mode));
}

int load_profile(struct profile *profile, const char *path, struct date_range range,
		 struct read_options options)
{
	const char *name = path ?: RECORDING_DEFAULT_PATH;

	if (path ? !strcmp(path, "-") : is_stdin_pipe_or_file())
		return load_profile_from_fd(profile, STDIN_FILENO, "standard input", range,
					    options);

	__cleanup_close int fd = open(name, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return fail("cannot open %s: %m%s", name,
			    !path && errno == ENOENT ?
				    "; run 'kflame record' first, or name a file" :
				    "");
	return load_profile_from_fd(profile, fd, name, range, options);
}

int load_debug_data(struct profile *profile, const struct file_search *search, bool needs_lines)
{
	struct symbolize_counts counts;

	if (!search->is_user_specified &&
	    (!needs_lines || profile_get_metadata(profile, METADATA_DEBUG_DATA)))
		return 0;
	return symbolize_profile(profile, search, NULL, &counts);
}
