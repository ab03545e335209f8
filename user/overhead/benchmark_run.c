// SPDX-License-Identifier: GPL-2.0-or-later
/* Runs a command once, and measures its elapsed time and CPU time. */
#include "overhead/benchmark_run.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/error.h"

/*
 * The script sends a marker datagram before and after the command. The kernel timestamps each as it
 * is sent, so no process has to wake up to time them.
 */
#define MARKER_FD 9
#define MARKER_SCRIPT "echo >&9; \"$@\" 9>&- || exit; echo >&9"

void argument_list_add(argument_list *list, const char *const *arguments)
{
	while (*arguments)
		*array_push(list) = *arguments++;
}

/*
 * Sets @sum to the total of the 1-based numeric @column in the lines of @path that start with
 * @prefix. Returns 0 or -1.
 */
static int sum_column(const char *path, const char *prefix, int column, u64 *sum)
{
	__cleanup_free char *line = NULL;
	FILE *file = fopen(path, "re");
	size_t capacity = 0;

	if (!file)
		return fail("cannot read %s: %m", path);
	for (*sum = 0; getline(&line, &capacity, file) > 0;) {
		char *cursor = strchrnul(line, ' ');
		u64 number = 0;

		for (int i = 0; i < column && !strncmp(line, prefix, strlen(prefix)); i++)
			number = strtoull(cursor, &cursor, 10);
		*sum += number;
	}
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a cleanup frees the line */
	fclose(file);
	return 0;
}

static u64 timeval_to_ns(struct timeval time)
{
	return time.tv_sec * NSEC_PER_SEC + time.tv_usec * 1000ULL;
}

static int read_cpu_time(const struct benchmark_run_settings *settings, u64 *time)
{
	struct rusage usage;
	u64 irq_ticks;

	/* schedstat advances only when a task leaves its CPU, so sleep even if the pause is 0. */
	usleep(settings->pause_ns / 1000 + 1);
	if (settings->whole_machine)
		return sum_column("/proc/schedstat", "cpu", 7, time);
	/* Some kernels account hardirq time separately from the interrupted task's time. */
	if (sum_column("/proc/stat", "cpu ", 6, &irq_ticks))
		return -1;
	getrusage(RUSAGE_CHILDREN, &usage);
	*time = timeval_to_ns(usage.ru_utime) + timeval_to_ns(usage.ru_stime) +
		irq_ticks * (NSEC_PER_SEC / sysconf(_SC_CLK_TCK));
	return 0;
}

/* Returns the timestamp of the next marker on @fd in nanoseconds, or 0 if there is none. */
static u64 read_marker_time(int fd)
{
	union {
		struct cmsghdr header;
		char buffer[CMSG_SPACE(sizeof(struct timeval))];
	} control;
	struct msghdr message = { .msg_control = &control, .msg_controllen = sizeof(control) };
	struct timeval time;

	if (recvmsg(fd, &message, MSG_DONTWAIT) < 0 || !message.msg_controllen)
		return 0;
	memcpy(&time, CMSG_DATA(&control.header), sizeof(time));
	return timeval_to_ns(time);
}

static int spawn_and_wait(const argument_list *arguments, int marker_fd, int stderr_fd, int *status)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t empty_mask;
	pid_t child;
	int error;

	sigemptyset(&empty_mask);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	posix_spawnattr_setsigmask(&attributes, &empty_mask);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, stderr_fd, STDERR_FILENO);
	posix_spawn_file_actions_adddup2(&actions, marker_fd, MARKER_FD);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDWR, 0);
	posix_spawn_file_actions_adddup2(&actions, STDIN_FILENO, STDOUT_FILENO);
	error = posix_spawnp(&child, arguments->items[0], &actions, &attributes,
			     (char **)arguments->items, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	if (error)
		return fail("cannot run %s: %s", arguments->items[0], strerror(error));
	return waitpid(child, status, 0) < 0 ? fail("cannot wait for %s: %m", arguments->items[0]) :
					       0;
}

/* Sets the error to the end of the run's stderr, or else describes its wait @status. Returns -1. */
static int report_run_failure(int stderr_fd, int status)
{
	char text[400] = "";
	off_t size = lseek(stderr_fd, 0, SEEK_END);
	ssize_t length =
		pread(stderr_fd, text, sizeof(text) - 1, MAX(size + 1 - (off_t)sizeof(text), 0));

	for (char *newline = text; (newline = strchr(newline, '\n'));)
		*newline = newline + 1 < text + length ? ' ' : '\0';
	if (*text)
		return fail("%s", text);
	if (WIFSIGNALED(status))
		return fail("it was killed: %s", strsignal(WTERMSIG(status)));
	return fail("it exited with status %d", WEXITSTATUS(status));
}

static int measure_run(struct benchmark_run *run, const struct benchmark_run_settings *settings,
		       const argument_list *arguments, const int marker_fds[2])
{
	__cleanup_close int stderr_fd = memfd_create("errors", MFD_CLOEXEC);
	u64 cpu_before, start_time, end_time;
	int status;

	if (stderr_fd < 0 ||
	    setsockopt(marker_fds[0], SOL_SOCKET, SO_TIMESTAMP, &(int){ 1 }, sizeof(int)))
		return fail("cannot capture the command's stderr and timestamps: %m");
	if (read_cpu_time(settings, &cpu_before) ||
	    spawn_and_wait(arguments, marker_fds[1], stderr_fd, &status) ||
	    read_cpu_time(settings, &run->cpu))
		return -1;
	start_time = read_marker_time(marker_fds[0]);
	end_time = read_marker_time(marker_fds[0]);
	if (status || !end_time)
		return report_run_failure(stderr_fd, status);
	run->cpu -= cpu_before;
	run->elapsed = end_time - MIN(start_time, end_time);
	return 0;
}

int benchmark_run_command(struct benchmark_run *run, const struct benchmark_run_settings *settings,
			  const argument_list *profiler_arguments, char *const *command)
{
	argument_list arguments __cleanup(argument_list_deinit) = {};
	int marker_fds[2], result;

	array_for_each(argument, profiler_arguments)
		*array_push(&arguments) = *argument;
	argument_list_add(&arguments,
			  (const char *[]){ "/bin/sh", "-c", MARKER_SCRIPT, "sh", NULL });
	argument_list_add(&arguments, (const char *const *)command);
	*array_push(&arguments) = NULL;
	if (socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, marker_fds))
		return fail("cannot create a socket pair to time the command: %m");
	result = measure_run(run, settings, &arguments, marker_fds);
	close(marker_fds[0]);
	close(marker_fds[1]);
	return result;
}
