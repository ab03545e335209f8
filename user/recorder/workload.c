// SPDX-License-Identifier: GPL-2.0-or-later
/* Spawns, monitors and terminates the profiled command, and reads signals from a signalfd. */
#include "recorder/workload.h"

#include <errno.h>
#include <poll.h>
#include <spawn.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/error.h"

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

char *workload_find_program(const char *name)
{
	__cleanup_free char *search_path = xstrdup(getenv("PATH") ?: DEFAULT_PATH);
	char *remaining = search_path;
	struct stat file_status;

	if (strchr(name, '/'))
		return xstrdup(name);
	for (const char *directory; (directory = strsep(&remaining, ":"));) {
		char *path = xasprintf("%s/%s", *directory ? directory : ".", name);

		if (!access(path, X_OK) && !stat(path, &file_status) &&
		    S_ISREG(file_status.st_mode))
			return path;
		free(path);
	}
	return NULL;
}

int workload_init(struct workload *workload, char **command, const struct capture_settings *targets)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGCHLD };
	sigset_t mask;

	*workload = (struct workload){ .command = command, .signal_fd = -1 };
	array_for_each(pid, &targets->pids.ids)
		*array_push(&workload->tasks) = *pid;
	array_for_each(tid, &targets->tids.ids)
		*array_push(&workload->tasks) = *tid;
	workload->nr_processes = targets->pids.ids.count;
	workload->has_targets = workload->tasks.count;
	if (*command) {
		workload->path = workload_find_program(*command);
		if (!workload->path)
			return fail("cannot run '%s': it is not on PATH", *command);
	}

	sigemptyset(&mask);
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		struct sigaction action;

		/* Under nohup, SIGHUP must not end the recording either. */
		if (signals[i] != SIGHUP || sigaction(SIGHUP, NULL, &action) ||
		    action.sa_handler != SIG_IGN)
			sigaddset(&mask, signals[i]);
	}
	signal(SIGCHLD, SIG_DFL);
	workload->signal_fd = signalfd(-1, &mask, SFD_CLOEXEC | SFD_NONBLOCK);
	if (workload->signal_fd < 0)
		return fail("cannot wait for signals: %m");
	/* With these two blocked, a write fails with an error instead of killing the process. */
	sigaddset(&mask, SIGPIPE);
	sigaddset(&mask, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &mask, &workload->old_mask);
	return 0;
}

void workload_deinit(struct workload *workload)
{
	if (workload->signal_fd >= 0 && !workload->interrupted)
		sigprocmask(SIG_SETMASK, &workload->old_mask, NULL);
	close_pointee(&workload->signal_fd);
	array_deinit(&workload->tasks);
	free(workload->path);
}

int workload_start(struct workload *workload, bool redirects_stdout)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	int error;

	if (!workload->path)
		return 0;
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	posix_spawnattr_setsigmask(&attributes, &workload->old_mask);
	posix_spawn_file_actions_init(&actions);
	if (redirects_stdout)
		posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
	error = posix_spawn(&workload->child_pid, workload->path, &actions, &attributes,
			    workload->command, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	if (!error)
		return 0;
	workload->child_pid = 0;
	return fail("cannot run '%s': %s%s", *workload->command, strerror(error),
		    error == ENOEXEC ? " (a script needs a #! line)" : "");
}

void workload_read_signals(struct workload *workload)
{
	struct signalfd_siginfo signal_info;

	while (read(workload->signal_fd, &signal_info, sizeof(signal_info)) > 0)
		workload->interrupted |= signal_info.ssi_signo != SIGCHLD;
	if (workload->child_pid && waitpid(workload->child_pid, &workload->wait_status, WNOHANG))
		workload->child_pid = 0;
}

/* Returns whether task @id is running. kill() succeeds on a zombie, so a process uses a pidfd. */
static bool is_task_running(u32 id, bool is_process)
{
	__cleanup_close int fd = is_process ? (int)syscall(SYS_pidfd_open, id, 0) : -1;

	if (fd >= 0)
		return !poll(&(struct pollfd){ fd, POLLIN }, 1, 0);
	return !kill((pid_t)id, 0) || errno != ESRCH;
}

bool workload_has_ended(struct workload *workload)
{
	size_t *remaining_count = &workload->tasks.count;

	while (*remaining_count && !is_task_running(workload->tasks.items[*remaining_count - 1],
						    *remaining_count <= workload->nr_processes))
		--*remaining_count;
	return workload->interrupted || (workload->path && !workload->child_pid) ||
	       (workload->has_targets && !*remaining_count);
}

/* Returns when the command has exited or @workload is interrupted. */
static void wait_for_command(struct workload *workload)
{
	while (workload->child_pid && !workload->interrupted) {
		poll(&(struct pollfd){ workload->signal_fd, POLLIN }, 1, -1);
		workload_read_signals(workload);
	}
}

void workload_wait_after_error(struct workload *workload, const char *reason)
{
	workload_read_signals(workload);
	if (workload->child_pid && !workload->interrupted)
		print_notice("%s; waiting for '%s' (PID %d) to exit, or for Ctrl-C", reason,
			     *workload->command, workload->child_pid);
	wait_for_command(workload);
}

void workload_terminate(struct workload *workload)
{
	bool interrupted;

	workload_read_signals(workload);
	if (!workload->child_pid || workload->terminated)
		return;
	interrupted = workload->interrupted;
	if (kill(workload->child_pid, SIGTERM))
		print_notice("cannot send SIGTERM to '%s' (PID %d): %m", *workload->command,
			     workload->child_pid);
	else
		print_notice("sent SIGTERM to '%s' (PID %d), because %s", *workload->command,
			     workload->child_pid,
			     interrupted ? "kflame was interrupted" : "the target ended");
	workload->terminated = true;
	workload->interrupted = false;
	wait_for_command(workload);
	if (workload->child_pid)
		print_notice("'%s' (PID %d) is still running", *workload->command,
			     workload->child_pid);
	workload->interrupted |= interrupted;
}

/* Returns whether the command still runs, or was killed only because the recording ended. */
static bool was_stopped_by_recorder(const struct workload *workload)
{
	int signal_number =
		WIFSIGNALED(workload->wait_status) ? WTERMSIG(workload->wait_status) : 0;

	return workload->child_pid || (workload->terminated && signal_number == SIGTERM) ||
	       (workload->interrupted && signal_number == SIGINT);
}

char *workload_describe_exit(const struct workload *workload)
{
	if (!workload->path || was_stopped_by_recorder(workload))
		return xstrdup(workload->interrupted ? "interrupted" : "the target ended");
	if (WIFSIGNALED(workload->wait_status))
		return xasprintf("the command was killed by SIG%s (%s)",
				 sigabbrev_np(WTERMSIG(workload->wait_status)) ?: "RT",
				 strsignal(WTERMSIG(workload->wait_status)));
	return xasprintf("the command exited with status %d", WEXITSTATUS(workload->wait_status));
}

int workload_get_exit_status(const struct workload *workload)
{
	if (was_stopped_by_recorder(workload))
		return 0;
	return WIFSIGNALED(workload->wait_status) ? 128 + WTERMSIG(workload->wait_status) :
						    WEXITSTATUS(workload->wait_status);
}
