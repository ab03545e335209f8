// SPDX-License-Identifier: GPL-2.0-or-later
/* Resolution of output paths, with a check of the owner of each symlink in the last component. */
#include "output/path.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "base/error.h"
#include "output/access.h"
#include "base/parse.h"

#define MAX_SYMLINKS 40

/* Sets @entry to the directory and the last component of @path, which is relative to @dir_fd. */
static int open_parent(struct output_entry *entry, int dir_fd, const char *path)
{
	const char *name = lbasename(path);
	__cleanup_free char *parent = xasprintf("%.*s.", (int)(name - path), path);
	int fd = openat(dir_fd, parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	/* An unreadable directory may still be writable, but it cannot be locked. */
	if (fd < 0 && errno == EACCES)
		fd = openat(dir_fd, parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return -1;
	output_entry_deinit(entry);
	entry->dir_fd = fd;
	entry->name = xstrdup(*name ? name : ".");
	return 0;
}

static bool is_procfs(int fd)
{
	struct statfs file_system;

	return !fstatfs(fd, &file_system) && file_system.f_type == PROC_SUPER_MAGIC;
}

static int follow_symlink(struct output_entry *entry)
{
	char target[PATH_MAX] = "";

	entry->through_symlink = true;
	if (readlinkat(entry->dir_fd, entry->name, target, sizeof(target) - 1) < 0)
		return -1;
	return open_parent(entry, entry->dir_fd, target);
}

int output_entry_resolve(struct output_entry *entry, int dir_fd, const char *path)
{
	*entry = (struct output_entry){ .dir_fd = -1 };
	if (!*path)
		return fail("the output path is empty");
	if (open_parent(entry, dir_fd, path))
		return fail("cannot create %s: %m", path);
	for (int symlink_count = 0; symlink_count < MAX_SYMLINKS; symlink_count++) {
		struct stat file;

		entry->type = 0;
		if (fstatat(entry->dir_fd, entry->name, &file, AT_SYMLINK_NOFOLLOW))
			return errno == ENOENT ? 0 : fail("cannot create %s: %m", path);
		entry->type = file.st_mode & S_IFMT;
		if (S_ISBLK(entry->type))
			return fail("will not write to %s: it is a block device", path);
		if ((S_ISLNK(entry->type) || S_ISFIFO(entry->type)) &&
		    !output_trusts_owner(file.st_uid))
			return fail(
				"will not write to %s: it is not a regular file, and another user owns it",
				path);
		if (!S_ISLNK(entry->type) || is_procfs(entry->dir_fd))
			return 0;
		if (follow_symlink(entry))
			return fail("cannot create %s: %m", path);
	}
	return fail("cannot create %s: %s", path, strerror(ELOOP));
}

void output_entry_deinit(struct output_entry *entry)
{
	close_pointee(&entry->dir_fd);
	free(entry->name);
	entry->dir_fd = -1;
	entry->name = NULL;
}

int output_entry_open_stream(const struct output_entry *entry)
{
	const int flags = O_WRONLY | O_NOCTTY | O_CLOEXEC;
	struct stat target, fd_status;
	u64 fd;

	if (!S_ISLNK(entry->type))
		return openat(entry->dir_fd, entry->name, flags | O_NOFOLLOW);
	/* A duplicate shares the offset of a redirection, and works for a socket too. */
	if (!parse_number(entry->name, 0, INT32_MAX, &fd) && !fstat((int)fd, &fd_status) &&
	    !fstatat(entry->dir_fd, entry->name, &target, 0) && is_same_file(&fd_status, &target))
		return fcntl((int)fd, F_DUPFD_CLOEXEC, 0);
	return openat(entry->dir_fd, entry->name, flags | O_APPEND);
}
