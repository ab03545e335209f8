// SPDX-License-Identifier: GPL-2.0-or-later
/* Temporary files, and their removal on exit and on fatal signals. */
#include "output/temporary_file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>

#include "base/clock.h"

#define DESCRIPTOR_DIRECTORY "/proc/self/fd"

static struct temporary_file *volatile named_files;

/*
 * Unlinks the temporary names that this process created: a forked child inherits named_files, but
 * does not own the files. Async-signal-safe.
 */
static void unlink_named_files(void)
{
	for (const struct temporary_file *file = named_files; file; file = file->next) {
		if (file->creator == getpid())
			unlinkat(file->dir_fd, file->name, 0);
	}
}

static void handle_fatal_signal(int signal_number)
{
	unlink_named_files();
	raise(signal_number);
}

static void install_cleanup_handlers(void)
{
	static const int signals[] = { SIGHUP,	SIGINT,	 SIGQUIT, SIGABRT, SIGUSR1,
				       SIGUSR2, SIGPIPE, SIGALRM, SIGTERM, SIGXCPU };
	const struct sigaction action = { .sa_handler = handle_fatal_signal,
					  .sa_flags = SA_RESETHAND };
	static bool installed;

	if (installed)
		return;
	installed = true;
	atexit(unlink_named_files);
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		struct sigaction old_action;

		if (!sigaction(signals[i], NULL, &old_action) && old_action.sa_handler == SIG_DFL)
			sigaction(signals[i], &action, NULL);
	}
}

/* Generates a name and registers it before the file exists, so that no signal can miss it. */
static void register_name(struct temporary_file *file)
{
	file->creator = getpid();
	snprintf(file->name, sizeof(file->name), ".kflame-%d-%llx.tmp", file->creator,
		 clock_get_ns(CLOCK_REALTIME));
	file->next = named_files;
	named_files = file;
}

static void unregister_name(struct temporary_file *file)
{
	struct temporary_file *volatile *next_pointer = &named_files;

	while (*next_pointer != file)
		next_pointer = &(*next_pointer)->next;
	*next_pointer = file->next;
	file->name[0] = '\0';
}

int temporary_file_create(struct temporary_file *file, int dir_fd)
{
	*file = (struct temporary_file){ .dir_fd = dir_fd, .fd = -1 };
	/* linkat() needs procfs to name the file. */
	if (!access(DESCRIPTOR_DIRECTORY, F_OK))
		file->fd = openat(dir_fd, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	if (file->fd >= 0)
		return file->fd;
	install_cleanup_handlers();
	register_name(file);
	file->fd = openat(dir_fd, file->name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (file->fd < 0)
		unregister_name(file);
	return file->fd;
}

static int link_temporary_name(struct temporary_file *file)
{
	__cleanup_free char *path = xasprintf(DESCRIPTOR_DIRECTORY "/%d", file->fd);

	register_name(file);
	if (!linkat(AT_FDCWD, path, file->dir_fd, file->name, AT_SYMLINK_FOLLOW))
		return 0;
	unregister_name(file);
	return -1;
}

int temporary_file_rename(struct temporary_file *file, const char *name, const char *backup_name)
{
	int dir_fd = file->dir_fd, error;

	if ((!file->name[0] && link_temporary_name(file)) ||
	    (backup_name && renameat(dir_fd, name, dir_fd, backup_name)))
		return -1;
	if (!renameat(dir_fd, file->name, dir_fd, name)) {
		unregister_name(file);
		return 0;
	}
	error = errno;
	if (backup_name)
		renameat(dir_fd, backup_name, dir_fd, name);
	errno = error;
	return -1;
}

void temporary_file_unlink(struct temporary_file *file)
{
	if (!file->name[0])
		return;
	unlinkat(file->dir_fd, file->name, 0);
	unregister_name(file);
}

int reopen_descriptor(int fd, int flags)
{
	__cleanup_free char *path = xasprintf(DESCRIPTOR_DIRECTORY "/%d", fd);

	return open(path, flags | O_CLOEXEC);
}
