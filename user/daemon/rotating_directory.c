// SPDX-License-Identifier: GPL-2.0-or-later
/* Names, lists, creates and deletes the sequence-numbered files of a directory. */
#include "daemon/rotating_directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <time.h>

#include "base/error.h"
#include "output/access.h"
#include "formats/recording/file.h"

#define NAME_PREFIX "kflame-"
#define DATE_FORMAT "-%Y%m%dT%H%M%SZ"
#define MAX_SEQUENCE (1ULL << 60)

static void format_file_name(const struct rotating_directory *directory, struct rotating_file *file)
{
	time_t seconds = (time_t)(file->date / NSEC_PER_SEC);
	struct tm date_fields;
	char date[20] = "";

	if (gmtime_r(&seconds, &date_fields))
		strftime(date, sizeof(date), DATE_FORMAT, &date_fields);
	snprintf(file->name, sizeof(file->name), NAME_PREFIX "%08llu%s%s", file->sequence, date,
		 directory->suffix);
}

/* Parses @name into @file. Returns false unless format_file_name() produces exactly @name. */
static bool parse_file_name(const struct rotating_directory *directory, const char *name,
			    struct rotating_file *file)
{
	struct tm date_fields = {};
	char *date_text;

	if (strncmp(name, NAME_PREFIX, strlen(NAME_PREFIX)) != 0)
		return false;
	file->sequence = strtoull(name + strlen(NAME_PREFIX), &date_text, 10);
	if (file->sequence > MAX_SEQUENCE || !strptime(date_text, DATE_FORMAT, &date_fields))
		return false;
	file->date = timegm(&date_fields) * NSEC_PER_SEC;
	format_file_name(directory, file);
	return !strcmp(name, file->name);
}

static bool read_file_info(const struct rotating_directory *directory, const char *name,
			   struct rotating_file *file)
{
	struct stat status;

	if (!parse_file_name(directory, name, file) ||
	    fstatat(directory->fd, name, &status, AT_SYMLINK_NOFOLLOW) || !S_ISREG(status.st_mode))
		return false;
	file->mtime = status.st_mtim.tv_sec * NSEC_PER_SEC + status.st_mtim.tv_nsec;
	file->size = status.st_size;
	return true;
}

static int compare_sequences(const void *a, const void *b)
{
	return COMPARE(((const struct rotating_file *)a)->sequence,
		       ((const struct rotating_file *)b)->sequence);
}

rotating_files rotating_directory_list(const struct rotating_directory *directory)
{
	struct dirent **entries = NULL;
	int count = directory->fd < 0 ? 0 : scandirat(directory->fd, ".", &entries, NULL, NULL);
	rotating_files files = {};

	for (int i = 0; i < count; i++) {
		struct rotating_file file;

		if (read_file_info(directory, entries[i]->d_name, &file))
			*array_push(&files) = file;
		free(entries[i]);
	}
	free(entries);
	array_sort(&files, compare_sequences);
	return files;
}

static int lock_directory(const struct rotating_directory *directory, int fd)
{
	if (faccessat(fd, ".", W_OK, AT_EACCESS))
		return fail("cannot write to %s: %m", directory->path);
	if (!flock(fd, LOCK_EX | LOCK_NB))
		return 0;
	return errno == EWOULDBLOCK ? fail("another daemon is writing to %s", directory->path) :
				      fail("cannot lock %s: %m", directory->path);
}

/*
 * Opens or reopens @directory, and updates its last sequence number. A writable directory keeps its
 * descriptor number, because the push thread may be using it. Returns 0 or -1.
 */
static int open_directory(struct rotating_directory *directory)
{
	rotating_files files;

	if (directory->writable && mkdir(directory->path, 0700) && errno != EEXIST)
		return fail("cannot create %s: %m", directory->path);

	__cleanup_close int fd = open(directory->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0 && !directory->writable) {
		close_pointee(&directory->fd);
		directory->fd = -1;
		return 0;
	}
	if (fd >= 0 && directory->writable && lock_directory(directory, fd))
		return -1;
	if (fd >= 0 && directory->fd < 0)
		directory->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (fd < 0 || dup3(fd, directory->fd, O_CLOEXEC) < 0)
		return fail("cannot open %s: %m", directory->path);
	files = rotating_directory_list(directory);
	if (files.count)
		directory->last_sequence =
			MAX(directory->last_sequence, files.items[files.count - 1].sequence);
	array_deinit(&files);
	return 0;
}

int rotating_directory_open(struct rotating_directory *directory, const char *path,
			    const char *suffix, bool create)
{
	*directory = (struct rotating_directory){ -1, xstrdup(path), suffix, .writable = create };
	return open_directory(directory);
}

void rotating_directory_close(struct rotating_directory *directory)
{
	if (directory->path)
		close_pointee(&directory->fd);
	free(directory->path);
	free(directory->output_path);
}

int rotating_directory_refresh(struct rotating_directory *directory)
{
	struct stat fd_status, path_status;

	if (directory->fd < 0 ||
	    (!fstat(directory->fd, &fd_status) && !stat(directory->path, &path_status) &&
	     is_same_file(&fd_status, &path_status)))
		return 0;
	if (open_directory(directory))
		return -1;
	if (directory->writable)
		print_notice("%s was removed or renamed: writing to a new directory of that name",
			     directory->path);
	return 1;
}

bool rotating_directory_contains(const struct rotating_directory *directory,
				 const struct rotating_file *file, const struct stat *status)
{
	struct stat path_status;

	return !fstatat(directory->fd, file->name, &path_status, AT_SYMLINK_NOFOLLOW) &&
	       is_same_file(&path_status, status);
}

int rotating_directory_remove(const struct rotating_directory *directory,
			      const struct rotating_file *file)
{
	if (unlinkat(directory->fd, file->name, 0) && errno != ENOENT)
		return fail("cannot delete %s/%s: %m", directory->path, file->name);
	return 0;
}

int rotating_directory_create_file(struct rotating_directory *directory, u64 date,
				   struct rotating_file *file, struct output *output)
{
	static const struct output_policy policy = { reject_binary_profile, .private = true,
						     .rename_only = true, .ignore_sudo = true };

	*file = (struct rotating_file){ .sequence = ++directory->last_sequence, .date = date };
	format_file_name(directory, file);
	free(directory->output_path);
	directory->output_path = xasprintf("%s/%s", directory->path, file->name);
	return output_open_at(output, directory->fd, file->name, directory->output_path, &policy);
}
