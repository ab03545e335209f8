// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads a process's attributes from /proc, and safely opens files in its mount namespace. */
#include "capture/runtime/process.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/clock.h"

#define READ_FLAGS (O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)
#define START_TIME_FIELD 22 /* number of the starttime field in /proc/PID/stat */
#define MTIME_SLACK_NS (2 * NSEC_PER_SEC) /* some file systems round mtimes down */

/* Returns the last number on the line of @in that starts with @key, or 0. Closes @in. */
static u32 read_last_number(FILE *in, const char *key)
{
	__cleanup_free char *line = NULL;
	size_t capacity = 0;
	long number = 0;

	while (in && getline(&line, &capacity, in) > 0)
		if (!strncmp(line, key, strlen(key)))
			number = strtol(strrchr(line, '\t') ?: line, NULL, 10);
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a cleanup frees the line */
	if (in)
		fclose(in);
	return MAX(number, 0);
}

/* Returns @pid as numbered by /proc, which may belong to another PID namespace; or 0. */
static u32 get_pid_in_proc(u32 pid)
{
	__cleanup_close int fd = (int)syscall(SYS_pidfd_open, pid, 0);
	__cleanup_free char *path = xasprintf("/proc/self/fdinfo/%d", fd);

	return read_last_number(fopen(path, "re"), "Pid:");
}

FILE *process_open_proc_file(const struct process *process, const char *name)
{
	__cleanup_free char *path = xasprintf("/proc/%u/%s", process->proc_pid, name);

	return fopen(path, "re");
}

/* Returns the start time of @process in clock ticks since boot, plus 1; or 0 on failure. */
static u64 read_start_ticks(const struct process *process)
{
	FILE *in = process_open_proc_file(process, "stat");
	char text[1024] = "", *field;

	if (!in)
		return 0;
	text[fread(text, 1, sizeof(text) - 1, in)] = '\0';
	fclose(in);
	field = strrchr(text, ')');
	for (int i = 2; field && i < START_TIME_FIELD; i++)
		field = strchr(field + 1, ' ');
	return field ? strtoull(field, NULL, 10) + 1 : 0;
}

/*
 * Opens @path below the directory @root with @flags, which must include O_PATH. Rejects ".." and
 * follows no symlink. Returns the descriptor, or -1.
 */
static int open_without_symlinks(int root, const char *path, int flags)
{
	__cleanup_free char *components = xstrdup(path);
	char *remaining = components;
	int fd = fcntl(root, F_DUPFD_CLOEXEC, 0);

	for (const char *name; fd >= 0 && (name = strsep(&remaining, "/"));) {
		__cleanup_close int parent = fd;

		if (!strcmp(name, "..")) {
			errno = EXDEV;
			return -1;
		}
		fd = openat(parent, *name ? name : ".",
			    flags | O_NOFOLLOW | (remaining ? O_DIRECTORY : 0));
	}
	return fd;
}

/*
 * Opens @path relative to the root directory of @process, so that a symlink cannot escape from a
 * container. Returns the descriptor, or -1.
 */
static int open_in_root(const struct process *process, const char *path, int flags)
{
	__cleanup_free char *link_path = xasprintf("/proc/%u/root", process->proc_pid);
	__cleanup_close int root = open(link_path, O_PATH | O_CLOEXEC);
	struct open_how how = { .flags = flags, .resolve = RESOLVE_IN_ROOT };
	int fd = root < 0 ? -1 : (int)syscall(SYS_openat2, root, path, &how, sizeof(how));

	/* systemd denies openat2() to the service, because its seccomp filter cannot read @how. */
	return fd < 0 && errno == ENOSYS ? open_without_symlinks(root, path, flags) : fd;
}

/* Opens the /tmp of @process. Returns -1 on failure, or if it is also the recorder's /tmp. */
static int open_private_tmp(const struct process *process)
{
	int fd = open_in_root(process, "/tmp", O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct stat process_tmp, recorder_tmp;

	if (fd < 0 || fstat(fd, &process_tmp) || stat("/tmp", &recorder_tmp) ||
	    process_tmp.st_dev != recorder_tmp.st_dev || process_tmp.st_ino != recorder_tmp.st_ino)
		return fd;
	close(fd);
	return -1;
}

void process_init(struct process *process, u32 pid, u64 min_start_date)
{
	*process = (struct process){
		.pid = pid,
		.proc_pid = get_pid_in_proc(pid),
		.namespace_pid = pid,
		.uid = getuid(),
		.start_date = min_start_date,
		.tmp_fd = -1,
	};
	process->start_ticks = read_start_ticks(process);
	if (!process->start_ticks) {
		process->proc_pid = 0;
		return;
	}
	process->start_date = clock_get_ns(CLOCK_REALTIME) - clock_get_ns(CLOCK_BOOTTIME) +
			      process->start_ticks * (NSEC_PER_SEC / sysconf(_SC_CLK_TCK));
	process->namespace_pid =
		read_last_number(process_open_proc_file(process, "status"), "NStgid:") ?: pid;
	process->uid = read_last_number(process_open_proc_file(process, "status"), "Uid:");
	process->tmp_fd = open_private_tmp(process);
}

void process_deinit(struct process *process)
{
	close_pointee(&process->tmp_fd);
}

bool process_is_alive(const struct process *process)
{
	return process->proc_pid && read_start_ticks(process) == process->start_ticks;
}

char *process_get_tmp_path(const struct process *process, const char *name)
{
	return process->tmp_fd < 0 ? xasprintf("/tmp/%s", name) :
				     xasprintf("/proc/self/fd/%d/%s", process->tmp_fd, name);
}

/*
 * Checks the type, link count, owner and mtime of the file @fd, and reopens it for reading. Closes
 * @fd, which is an O_PATH descriptor so that no device or FIFO is ever opened. Returns the new
 * descriptor, or -1 with errno set.
 */
static int reopen_if_trusted(const struct process *process, int fd)
{
	__cleanup_free char *path = xasprintf("/proc/self/fd/%d", fd);
	struct stat status;
	int error, read_fd = -1;

	if (fd < 0)
		return -1;
	if (fstat(fd, &status) || !S_ISREG(status.st_mode) || status.st_nlink > 1 ||
	    (status.st_uid && status.st_uid != process->uid))
		errno = EPERM;
	else if (status.st_mtime * NSEC_PER_SEC + MTIME_SLACK_NS < process->start_date)
		errno = ESTALE;
	else
		read_fd = open(path, READ_FLAGS);
	error = errno;
	close(fd);
	errno = error;
	return read_fd;
}

int process_open_tmp(const struct process *process, const char *name)
{
	__cleanup_free char *path = process_get_tmp_path(process, name);

	return reopen_if_trusted(process, open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC));
}

int process_open_mapped(const struct process *process, const char *range, const char *path)
{
	__cleanup_free char *link_path =
		xasprintf("/proc/%u/map_files/%s", process->proc_pid, range);
	/* Opening a map_files link requires privileges, so fall back to @path. */
	int fd = open(link_path, O_PATH | O_CLOEXEC);

	return reopen_if_trusted(process,
				 fd >= 0 ? fd : open_in_root(process, path, O_PATH | O_CLOEXEC));
}
