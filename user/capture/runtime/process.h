/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The identity of a sampled process and access to its files, across PID and mount namespaces. */
#ifndef CAPTURE_RUNTIME_PROCESS_H
#define CAPTURE_RUNTIME_PROCESS_H

#include <stdio.h>

#include "base/base.h"

struct process {
	u32 pid; /* PID in the recorder's namespace */
	u32 proc_pid; /* PID in the namespace of /proc, or 0 if it had already exited */
	u32 namespace_pid; /* PID in its innermost namespace */
	uid_t uid;
	u64 start_date; /* start time in ns since the Unix epoch, or a lower bound */
	u64 start_ticks; /* start time in clock ticks since boot, plus 1; detects PID reuse */
	int tmp_fd; /* its /tmp, which can outlive it; -1 to use the recorder's /tmp */
};

/*
 * Reads the attributes of the process @pid. If it has exited, assumes that it belonged to the
 * calling user and started after @min_start_date, in ns since the Unix epoch.
 */
void process_init(struct process *process, u32 pid, u64 min_start_date);
void process_deinit(struct process *process);

/* Returns whether @process still exists, and not another process that reuses its PID. */
bool process_is_alive(const struct process *process);

/* Opens /proc/PID/@name, or returns NULL. */
FILE *process_open_proc_file(const struct process *process, const char *name);

/* Returns an allocated path by which the recorder can access @name in the /tmp of @process. */
char *process_get_tmp_path(const struct process *process, const char *name);

/*
 * Opens @name in the /tmp of @process for reading, if the process could have written it. Returns
 * the descriptor, or -1. Sets errno to EPERM unless it is a regular file, has no other hard link,
 * and is owned by root or the process's user; and to ESTALE if it is older than the process.
 */
int process_open_tmp(const struct process *process, const char *name);
/*
 * Opens the file that @process maps at @range from @path, both as in /proc/PID/maps. Applies the
 * checks of process_open_tmp(). Returns the descriptor, or -1.
 */
int process_open_mapped(const struct process *process, const char *range, const char *path);

#endif
