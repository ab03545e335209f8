/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The views of kflame trace: one line for each system call, or summary statistics. */
#ifndef VIEWS_EVENTS_SYSCALLS_H
#define VIEWS_EVENTS_SYSCALLS_H

#include "views/table.h"

struct syscall_options {
	struct table_options table;
	char *name_list; /* system calls to show, in the syntax of syscall_list_contains() */
	u64 min_duration; /* nanoseconds; shorter system calls are omitted */
	bool only_failures; /* show only system calls that failed */
	bool summary;
	bool by_thread; /* group the summary by thread */
};

/*
 * Writes the system calls in @selection to @out. Writes a summary instead if @options requests one
 * or if the input has only statistics. Returns 0, or -1 if the input has no system call event or
 * @options is invalid for it.
 */
int syscalls_write(FILE *out, const struct selection *selection,
		   const struct syscall_options *options);

/* Writes system calls during a live recording, in order of end time. */
struct syscall_log;

/* Creates a log that writes to @out. @options must outlive it. */
struct syscall_log *syscall_log_create(FILE *out, const struct syscall_options *options);
void syscall_log_destroy(struct syscall_log *log);

/* Formats the system call in @sample, if it passes the filters, and buffers the line. */
void syscall_log_add(struct syscall_log *log, const struct profile *profile,
		     const struct sample *sample);
/* Writes the buffered lines of the system calls that ended at or before @time. */
void syscall_log_flush(struct syscall_log *log, u64 time);

#endif
