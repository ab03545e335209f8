// SPDX-License-Identifier: GPL-2.0-or-later
/* A recorder sink that writes system calls to a syscall_log. */
#include "recorder/syscall_stream.h"

#include "base/number_format.h"

static void add_syscall(void *context, const struct profile *profile, const struct sample *sample)
{
	struct syscall_stream *stream = context;

	syscall_log_add(stream->log, profile, sample);
}

/*
 * Writes the calls that ended by @time, and publishes the output after the last drain. Reports lost
 * calls at most once a second, and after the last drain. Returns 0 or -1.
 */
static int flush_syscalls(void *context, const struct profile *profile, u64 time)
{
	struct syscall_stream *stream = context;
	u64 lost_count = profile->events.items[0].nr_lost - stream->reported_lost_count;
	bool is_last = time == UINT64_MAX;

	syscall_log_flush(stream->log, time);
	if (is_last ? output_publish(stream->output) : output_flush(stream->output))
		return -1;
	if (lost_count && (is_last || time - stream->last_notice_time >= NSEC_PER_SEC)) {
		print_notice("%s calls lost: select fewer with -e, raise -m, or use -s",
			     format_count(lost_count).text);
		stream->reported_lost_count += lost_count;
		stream->last_notice_time = time;
	}
	return 0;
}

void syscall_stream_init(struct syscall_stream *stream, struct output *output,
			 const struct syscall_options *options)
{
	*stream = (struct syscall_stream){
		.sink = { add_syscall, flush_syscalls, stream },
		.output = output,
		.log = syscall_log_create(output->file, options),
	};
}

void syscall_stream_deinit(struct syscall_stream *stream)
{
	syscall_log_destroy(stream->log);
}
