// SPDX-License-Identifier: GPL-2.0-or-later
/* Opens, publishes and syncs recording files, and protects existing ones from being overwritten. */
#include "formats/recording/file.h"

#include <errno.h>
#include <fcntl.h>

#include "base/error.h"
#include "output/access.h"
#include "formats/format.h"
#include "formats/recording/layout.h"
#include "formats/recording/reader.h"

#define OLD_SUFFIX ".old"
#define INCOMPLETE_SUFFIX ".incomplete"

static bool is_readable(int fd)
{
	return !(fcntl(fd, F_GETFL) & O_PATH);
}

static bool is_recording_format(const struct format_reader *format)
{
	return format == &recording_format || format == &perf_format;
}

static int reject_profile(struct output *output, int old_fd, bool allow_pprof)
{
	const struct foreign_format *foreign;
	const struct format_reader *format;

	if (!is_readable(old_fd))
		return fail("will not write to %s: it is unreadable, so it may be a recording",
			    output->path);
	format = format_identify_binary(old_fd);
	if (is_recording_format(format) || (format == &pprof_format && !allow_pprof))
		return fail("will not write to %s: it is a recording (%s); choose another name",
			    output->path, format->name);
	foreign = format ? NULL : format_identify_foreign(old_fd);
	if (foreign && !foreign->is_wide_text)
		return fail("will not write to %s: it is %s; choose another name", output->path,
			    foreign->name);
	return 0;
}

int reject_binary_profile(struct output *output, int old_fd)
{
	return reject_profile(output, old_fd, false);
}

int reject_recording(struct output *output, int old_fd)
{
	return reject_profile(output, old_fd, true);
}

const struct output_policy live_output_policy = { reject_binary_profile, .exclusive = true,
						  .private = true };

/*
 * Returns whether @fd is a recording without a trailer, because its recorder failed or was killed.
 */
static bool is_incomplete_recording(int fd)
{
	struct recording_trailer trailer;
	off_t size = lseek(fd, 0, SEEK_END);

	return is_recording_file(fd) &&
	       (pread(fd, &trailer, sizeof(trailer), size - (off_t)sizeof(trailer)) < 0 ||
		memcmp(trailer.magic, RECORDING_END_MAGIC, RECORDING_MAGIC_SIZE) != 0);
}

/*
 * Sets @output->backup_suffix so that repeated failed runs never displace a complete recording.
 * Implements output_policy.check_old_file.
 */
static int select_backup_suffix(struct output *output, int old_fd)
{
	__cleanup_close int backup_fd = -1, incomplete_fd = -1;

	/* A redirection cannot be renamed. */
	if (!output->entry.name || S_ISLNK(output->entry.type))
		return reject_binary_profile(output, old_fd);
	output->backup_suffix = OLD_SUFFIX;
	if (output_open_old_file(output, OLD_SUFFIX, &backup_fd))
		return -1;
	if (backup_fd < 0 || !is_readable(old_fd))
		return 0;
	if (is_incomplete_recording(old_fd)) {
		output->backup_suffix = INCOMPLETE_SUFFIX;
		return output_open_old_file(output, INCOMPLETE_SUFFIX, &incomplete_fd);
	}
	if (is_recording_format(format_identify_binary(backup_fd)) &&
	    !is_recording_format(format_identify_binary(old_fd)))
		return fail("will not rename %s, which is not a recording, over the recording %s%s",
			    output->path, output->path, OLD_SUFFIX);
	return 0;
}

static int open_with_policy(struct recording_file *file, const char *path,
			    struct output_policy policy)
{
	*file = (struct recording_file){ .fd = -1 };
	policy.exclusive = policy.private = policy.rename_only = true;
	if (output_open(&file->output, path, &policy))
		return -1;
	if (isatty(file->output.fd)) {
		output_discard(&file->output);
		return fail(
			"will not write a recording to a terminal: redirect it, or name a file");
	}
	file->fd = file->output.fd;
	return 0;
}

int recording_file_open(struct recording_file *file, const char *path)
{
	return open_with_policy(file, path,
				(struct output_policy){ .check_old_file = select_backup_suffix });
}

int recording_file_open_update(struct recording_file *file, const char *path)
{
	return open_with_policy(file, path, (struct output_policy){ .updates_input = true });
}

bool recording_file_uses_stdout(const struct recording_file *file)
{
	struct stat recording_stat, stdout_stat;

	return !fstat(file->fd, &recording_stat) && !S_ISCHR(recording_stat.st_mode) &&
	       !fstat(STDOUT_FILENO, &stdout_stat) && is_same_file(&recording_stat, &stdout_stat);
}

int recording_file_publish(struct recording_file *file)
{
	struct output *output = &file->output;

	if (output->method != OUTPUT_RENAME)
		return 0;
	if (output_publish(output))
		return -1;
	if (!strcmp(output->backup_suffix ?: "", INCOMPLETE_SUFFIX))
		print_notice(
			"the previous recording is incomplete: it is now %s%s, and %s%s is unchanged",
			output->path, INCOMPLETE_SUFFIX, output->path, OLD_SUFFIX);
	return 0;
}

void recording_file_sync(struct recording_file *file)
{
	if (file->is_syncing && aio_error(&file->sync_request) == EINPROGRESS)
		return;
	file->sync_request =
		(struct aiocb){ .aio_fildes = file->fd, .aio_sigevent.sigev_notify = SIGEV_NONE };
	file->is_syncing = !aio_fsync(O_DSYNC, &file->sync_request);
}

int recording_file_close(struct recording_file *file)
{
	const struct aiocb *request = &file->sync_request;

	while (file->is_syncing && aio_error(request) == EINPROGRESS)
		aio_suspend(&request, 1, NULL);
	file->is_syncing = false;
	file->fd = -1;
	if (file->output.method != OUTPUT_DIRECT)
		output_discard(&file->output);
	return output_close(&file->output);
}
