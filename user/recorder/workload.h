/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs the profiled command, and detects its exit, the exit of the targets, and signals. */
#ifndef RECORDER_WORKLOAD_H
#define RECORDER_WORKLOAD_H

#include <signal.h>

#include "capture/settings.h"

struct workload {
	char **command; /* NULL-terminated argv, which is empty if there is no command */
	char *path; /* path of the command's executable, or NULL */
	pid_t child_pid; /* the command's PID while it is running, else 0 */
	int wait_status; /* the command's status from waitpid() */
	bool terminated; /* workload_terminate() was applied to the running command */
	bool interrupted; /* SIGINT, SIGTERM or SIGHUP was received */
	int signal_fd; /* readable when a signal is pending */
	sigset_t old_mask; /* signal mask before workload_init(), which the command inherits */
	ARRAY(u32) tasks; /* IDs of the targets that may still be running */
	size_t nr_processes; /* the first entries of @tasks are processes, the others threads */
	bool has_targets;
};

/* Searches PATH for the program @name. Returns its allocated path, or NULL. */
char *workload_find_program(const char *name);

/*
 * Prepares to run @command, which may be empty, and to monitor the PIDs and TIDs of @targets.
 * Blocks the signals that it reads, so call it before any thread starts. Returns 0 or -1.
 */
int workload_init(struct workload *workload, char **command,
		  const struct capture_settings *targets);
void workload_deinit(struct workload *workload);

/* Spawns the command, if any, with its stdout on stderr if @redirects_stdout. Returns 0 or -1. */
int workload_start(struct workload *workload, bool redirects_stdout);
/* Reads pending signals, and reaps the command if it has exited. Does not block. */
void workload_read_signals(struct workload *workload);
/* Returns whether a signal interrupted the run, or the command or all targets have exited. */
bool workload_has_ended(struct workload *workload);

/* If the command is running, prints @reason and waits until it exits or a signal arrives. */
void workload_wait_after_error(struct workload *workload, const char *reason);

/* If the command is running, sends it SIGTERM and waits until it exits or a signal arrives. */
void workload_terminate(struct workload *workload);

/* Returns an allocated description of the outcome, such as "the command exited with status 3". */
char *workload_describe_exit(const struct workload *workload);
/* Returns the command's exit status as a shell reports it, or 0 if the recorder stopped it. */
int workload_get_exit_status(const struct workload *workload);

#endif
