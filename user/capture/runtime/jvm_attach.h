/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Requests the perf map of a running HotSpot JVM, like "jcmd PID Compiler.perfmap". */
#ifndef CAPTURE_RUNTIME_JVM_ATTACH_H
#define CAPTURE_RUNTIME_JVM_ATTACH_H

#include "base/error.h"
#include "capture/runtime/process.h"

enum jvm_attach_result {
	JVM_PENDING,
	JVM_WROTE_MAP,
	JVM_REFUSED,
};

struct jvm {
	int socket; /* connection on which a reply is pending, or -1 */
	char *trigger_path; /* attach trigger file, until the JVM listens; or NULL */
	u64 signal_time; /* CLOCK_MONOTONIC time in ns at which SIGQUIT was sent, or 0 */
	notice_fn *on_notice; /* reports that the JVM was sent a signal */
};

static inline void jvm_init(struct jvm *jvm, notice_fn *on_notice)
{
	*jvm = (struct jvm){ .socket = -1, .on_notice = on_notice };
}

void jvm_deinit(struct jvm *jvm);

/* Returns whether @path is HotSpot's libjvm.so. */
static inline bool jvm_is_library(const char *path)
{
	return !strcmp(lbasename(path), "libjvm.so");
}

/*
 * Returns whether the JVM's arguments enable PreserveFramePointer, so that compiled methods set a
 * frame pointer. @perf_data_fd is its hsperfdata file, which also lists the arguments from argument
 * files, or -1.
 */
bool jvm_preserves_frame_pointer(const struct process *process, int perf_data_fd);

/*
 * Advances the request for the perf map of @process without blocking. Call it again while it
 * returns JVM_PENDING. After JVM_WROTE_MAP, the next call starts a new request.
 */
enum jvm_attach_result jvm_request_perf_map(struct jvm *jvm, const struct process *process);

#endif
