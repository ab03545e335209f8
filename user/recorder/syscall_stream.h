/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The sink of `kflame trace`: writes system calls as they arrive, and reports lost ones. */
#ifndef RECORDER_SYSCALL_STREAM_H
#define RECORDER_SYSCALL_STREAM_H

#include "output/output_file.h"
#include "recorder/recorder.h"
#include "views/events/syscalls.h"

/* Must not be moved after initialization, because @sink points to it. */
struct syscall_stream {
	struct recorder_sink sink; /* the sink to pass to the recorder */
	struct output *output;
	struct syscall_log *log;
	u64 reported_lost_count;
	u64 last_notice_time; /* CLOCK_MONOTONIC time in ns of the last notice of lost calls */
};

/* Initializes @stream to write the calls that @options select to @output. Borrows both. */
void syscall_stream_init(struct syscall_stream *stream, struct output *output,
			 const struct syscall_options *options);
void syscall_stream_deinit(struct syscall_stream *stream);

#endif
