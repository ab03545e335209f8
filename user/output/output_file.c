// SPDX-License-Identifier: GPL-2.0-or-later
/* Opening, writing and publishing output files. */
#include "output/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio_ext.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "base/error.h"
#include "output/access.h"
#include "output/lock.h"

#define EXISTING_FILE_FLAGS (O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)

static int fail_to_write(const struct output *output)
{
	return fail("cannot write to %s: %m", output->path);
}

static int fail_in_use(const struct output *output, const char *suffix)
{
	return fail("will not write to %s%s: another process is writing it", output->path, suffix);
}

/* Removes the last @size bytes that were appended to @fd, unless another process appended more. */
static void undo_append(int fd, size_t size)
{
	off_t end = lseek(fd, 0, SEEK_CUR);
	struct stat file;

	if (!fstat(fd, &file) && file.st_size == end)
		(void)!ftruncate(fd, end - (off_t)size);
}

static ssize_t write_bytes(void *context, const char *bytes, size_t size)
{
	struct output *output = context;
	size_t written = 0;

	while (!output->write_error && written < size) {
		ssize_t result =
			TEMP_FAILURE_RETRY(write(output->fd, bytes + written, size - written));

		if (result <= 0)
			output->write_error = result ? errno : ENOSPC;
		written += MAX(result, 0);
	}
	if (!output->write_error)
		return (ssize_t)size;
	if (output->policy.append && written)
		undo_append(output->fd, written);
	errno = output->write_error;
	return 0;
}

static int check_not_input(const struct output *output, const char *suffix, const struct stat *file)
{
	if (output_is_input(file) == output->policy.updates_input)
		return 0;
	if (output->policy.updates_input)
		return fail("will not write to %s: it was replaced after it was read",
			    output->path);
	return fail("will not write to %s%s: it is the input", output->path, suffix);
}

int output_open_old_file(const struct output *output, const char *suffix, int *fd)
{
	__cleanup_free char *name = xasprintf("%s%s", output->entry.name, suffix);
	int dir_fd = output->entry.dir_fd;
	struct stat file;

	*fd = -1;
	if (name_is_reserved(dir_fd, name))
		return fail_in_use(output, suffix);
	if (fstatat(dir_fd, name, &file, AT_SYMLINK_NOFOLLOW) || !S_ISREG(file.st_mode))
		return 0;
	*fd = openat(dir_fd, name, O_RDONLY | EXISTING_FILE_FLAGS);
	if (*fd < 0)
		*fd = openat(dir_fd, name, O_PATH | EXISTING_FILE_FLAGS);
	if (*fd < 0)
		return fail("cannot open %s%s: %m", output->path, suffix);
	if (!output->policy.append && file_is_being_written(*fd))
		return fail_in_use(output, suffix);
	return check_not_input(output, suffix, &file);
}

/* Checks that the existing file may be replaced. Fills @old with its status, or zeros if none. */
static int check_replacement(struct output *output, struct stat *old)
{
	const struct output_policy *policy = &output->policy;
	__cleanup_close int fd;

	*old = (struct stat){};
	output->backup_suffix = NULL;
	if (output_open_old_file(output, "", &fd))
		return -1;
	if (fd >= 0 && fstat(fd, old))
		return fail_to_write(output);
	/* A rename would ignore the old file's write protection. */
	if (fd >= 0 && !policy->rename_only &&
	    faccessat(output->entry.dir_fd, output->entry.name, W_OK, AT_EACCESS))
		return fail_to_write(output);
	output->has_old_data = old->st_size;
	return old->st_size && policy->check_old_file ? policy->check_old_file(output, fd) : 0;
}

/* Calls @operation with the existing file's status, while no other kflame can replace that file. */
static int run_with_name_locked(struct output *output,
				int (*operation)(struct output *output, const struct stat *old))
{
	struct stat old;
	int result, error;

	if (!name_lock(output->entry.dir_fd, output->entry.name))
		return fail_in_use(output, "");
	result = check_replacement(output, &old) ?: operation(output, old.st_mode ? &old : NULL);
	error = errno;
	name_unlock(output->entry.dir_fd, output->entry.name);
	errno = error;
	return result;
}

/* Returns whether @error means that the entry cannot be replaced, but the file may be writable. */
static bool can_copy_instead(const struct output *output, const struct stat *old, int error)
{
	return old && !output->policy.rename_only &&
	       (error == EACCES || error == EPERM || error == EROFS || error == EBUSY);
}

static int open_for_append(struct output *output, const struct stat *old)
{
	int flags = O_RDWR | O_APPEND | EXISTING_FILE_FLAGS | (old ? 0 : O_CREAT | O_EXCL);

	output->fd = openat(output->entry.dir_fd, output->entry.name, flags, 0600);
	if (output->fd < 0)
		return fail("cannot create %s: %m", output->path);
	if (!old)
		output_set_owner(output->fd, output->path);
	return file_lock_for_writing(output->fd, true) ? 0 : fail_in_use(output, "");
}

static int open_temporary(struct output *output, const struct stat *old)
{
	output->method = OUTPUT_RENAME;
	output->fd = temporary_file_create(&output->temporary, output->entry.dir_fd);
	if (output->fd < 0 && can_copy_instead(output, old, errno)) {
		output->method = OUTPUT_COPY;
		output->fd = memfd_create("output", MFD_CLOEXEC);
	}
	if (output->fd < 0)
		return fail("cannot create %s: %m", output->path);
	file_lock_for_writing(output->fd, false);
	if (output->policy.exclusive)
		name_reserve(output->entry.dir_fd, output->entry.name);
	return 0;
}

/*
 * Checks that a directly written output is usable. An inherited descriptor may be a regular file,
 * as after ">>kflame.data".
 */
static int check_stream(struct output *output)
{
	const struct output_policy *policy = &output->policy;
	struct stat file;

	if (output->fd < 0 || fstat(output->fd, &file))
		return fail_to_write(output);
	if (!S_ISREG(file.st_mode))
		return 0;
	if (policy->rename_only) {
		output->lock_fd = reopen_descriptor(output->fd, O_WRONLY);
		if (!file_lock_for_writing(output->lock_fd, false))
			return fail_in_use(output, "");
	}
	if (!file.st_size)
		return 0;
	if (check_not_input(output, "", &file))
		return -1;

	__cleanup_close int old_fd = reopen_descriptor(output->fd, O_RDONLY);

	return old_fd >= 0 && policy->check_old_file ? policy->check_old_file(output, old_fd) : 0;
}

static int open_destination(struct output *output, int dir_fd, const char *name)
{
	struct output_entry *entry = &output->entry;

	if (!name) {
		output->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
		output->file = stdout;
		return check_stream(output);
	}
	if (output_entry_resolve(entry, dir_fd, name))
		return -1;
	if (entry->type && !S_ISREG(entry->type)) {
		output->fd = output_entry_open_stream(entry);
		return check_stream(output);
	}
	if (entry->through_symlink && output->policy.rename_only)
		return fail("%s is a symbolic link: specify its target, or '-' for standard output",
			    output->path);
	return run_with_name_locked(output,
				    output->policy.append ? open_for_append : open_temporary);
}

int output_open_at(struct output *output, int dir_fd, const char *name, const char *path,
		   const struct output_policy *policy)
{
	*output = (struct output){ .fd = -1,
				   .path = path,
				   .policy = *policy,
				   .method = OUTPUT_DIRECT,
				   .entry.dir_fd = -1,
				   .lock_fd = -1 };
	if (open_destination(output, dir_fd, name)) {
		output_discard(output);
		return -1;
	}
	if (!output->file)
		output->file =
			fopencookie(output, "w", (cookie_io_functions_t){ .write = write_bytes });
	if (!output->file)
		xmalloc_failed(BUFSIZ);
	return 0;
}

int output_open(struct output *output, const char *path, const struct output_policy *policy)
{
	if (!path || !strcmp(path, "-"))
		return output_open_at(output, AT_FDCWD, NULL, "standard output", policy);
	return output_open_at(output, AT_FDCWD, path, path, policy);
}

/* Copies the bytes from @start to @end of @source to the same offsets of @destination. */
static int copy_range(int destination, int source, off_t start, off_t end)
{
	if (lseek(destination, start, SEEK_SET) < 0)
		return -1;
	while (start < end) {
		if (sendfile(destination, source, &start, end - start) <= 0)
			return -1;
	}
	return 0;
}

/*
 * Overwrites the old file in place. The bytes beyond its old size are written first, so that a full
 * disk fails before any old byte changes.
 */
static int copy_into_old_file(struct output *output, const struct stat *old)
{
	__cleanup_close int fd =
		openat(output->entry.dir_fd, output->entry.name, O_WRONLY | EXISTING_FILE_FLAGS);
	off_t size = lseek(output->fd, 0, SEEK_END);

	if (fd < 0 || !old)
		return fail_to_write(output);
	if (output_restrict_mode(fd))
		return fail(
			"will not write to %s: its mode is too permissive, and cannot be changed",
			output->path);
	if (copy_range(fd, output->fd, old->st_size, size)) {
		fail_to_write(output);
		(void)!ftruncate(fd, old->st_size);
		return -1;
	}
	if (copy_range(fd, output->fd, 0, MIN(size, old->st_size)) || ftruncate(fd, size))
		return fail_to_write(output);
	output_set_owner(fd, output->path);
	return 0;
}

static int rename_over_old_file(struct output *output, const struct stat *old)
{
	const struct output_policy *policy = &output->policy;
	const char *name = output->entry.name, *suffix = output->backup_suffix;
	__cleanup_free char *backup_name = suffix ? xasprintf("%s%s", name, suffix) : NULL;

	if (policy->updates_input && old) {
		output_copy_access(output->fd, old);
	} else {
		if (!policy->ignore_sudo)
			output_set_owner(output->fd, output->path);
		if (!policy->private)
			output_set_mode(output->fd, old);
	}
	if (!temporary_file_rename(&output->temporary, name, backup_name))
		return 0;
	if (can_copy_instead(output, old, errno))
		return copy_into_old_file(output, old);
	if (suffix)
		return fail("cannot keep the previous file as %s%s: %m", output->path, suffix);
	return fail("cannot create %s: %m", output->path);
}

/*
 * Replaces the old file with signals blocked: one could leave a temporary name or a partial copy.
 */
static int replace_old_file(struct output *output, const struct stat *old)
{
	sigset_t all_signals, old_mask;
	int result;

	sigfillset(&all_signals);
	pthread_sigmask(SIG_BLOCK, &all_signals, &old_mask);
	result = output->method == OUTPUT_COPY ? copy_into_old_file(output, old) :
						 rename_over_old_file(output, old);
	temporary_file_unlink(&output->temporary);
	pthread_sigmask(SIG_SETMASK, &old_mask, NULL);
	return result;
}

static int flush_buffer(struct output *output)
{
	if (!fflush(output->file) && !ferror(output->file))
		return 0;
	errno = output->write_error = output->write_error ?: errno;
	return fail_to_write(output);
}

/* Some file systems report a write error only at close() or fsync(). */
static int check_deferred_errors(const struct output *output)
{
	int duplicate_fd = fcntl(output->fd, F_DUPFD_CLOEXEC, 0);
	bool destroys_old_data =
		output->method == OUTPUT_RENAME && output->has_old_data && !output->backup_suffix;

	if ((duplicate_fd >= 0 && close(duplicate_fd)) ||
	    (destroys_old_data && fdatasync(output->fd) && errno != EINVAL))
		return fail_to_write(output);
	return 0;
}

int output_publish(struct output *output)
{
	if (flush_buffer(output) || check_deferred_errors(output) ||
	    (output->method != OUTPUT_DIRECT && run_with_name_locked(output, replace_old_file)))
		return -1;
	output->method = OUTPUT_DIRECT;
	return 0;
}

int output_flush(struct output *output)
{
	bool can_publish = output->method == OUTPUT_RENAME && !output->entry.type;

	return can_publish ? output_publish(output) : flush_buffer(output);
}

int output_close(struct output *output)
{
	int result = output->method == OUTPUT_CLOSED ? 0 : output_publish(output);

	output_discard(output);
	return result;
}

void output_discard(struct output *output)
{
	int error = errno;

	if (output->method == OUTPUT_CLOSED)
		return;
	if (output->file && output->file != stdout) {
		__fpurge(output->file);
		fclose(output->file);
	}
	temporary_file_unlink(&output->temporary);
	close_pointee(&output->fd);
	close_pointee(&output->lock_fd);
	output_entry_deinit(&output->entry);
	*output = (struct output){ .fd = -1 };
	errno = error;
}
