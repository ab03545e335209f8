/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Delivers the records of a perf.data file, decompressed and in time order. */
#ifndef FORMATS_PERF_DATA_STREAM_H
#define FORMATS_PERF_DATA_STREAM_H

#include "formats/input.h"
#include "formats/perf_data/events.h"

/* Types of records that the perf tool writes, as opposed to the kernel. */
enum {
	PERF_FIRST_TOOL_RECORD = 64,
	PERF_TOOL_ATTR = 64,
	PERF_TOOL_TRACING_DATA = 66,
	PERF_TOOL_BUILD_ID = 67,
	PERF_TOOL_FINISHED_ROUND = 68,
	PERF_TOOL_AUXTRACE = 71,
	PERF_TOOL_EVENT_UPDATE = 78,
	PERF_TOOL_FEATURE = 80,
	PERF_TOOL_COMPRESSED = 81,
	PERF_TOOL_COMPRESSED2 = 83,
};

struct perf_stream {
	struct input *input;
	bool is_pipe; /* records are read incrementally from @input, instead of from @bytes */
	struct cursor bytes;
	const struct perf_events *events;
	int (*on_record)(void *context, struct perf_record *record); /* may consume the body */
	/* Called for most timestamped records, PERF_LOOKAHEAD records before @on_record. */
	void (*on_upcoming_record)(void *context, const struct perf_record *record);
	void *context;

	u64 offset; /* file offset of the next record */
	const char *corruption_reason; /* why the records ended early, or NULL */
};

/*
 * Calls @stream->on_record for each record. Returns 0, or -1 if the callback fails. Corrupt or
 * truncated data is not a failure: it ends the stream and sets @stream->corruption_reason.
 */
int perf_stream_read(struct perf_stream *stream);

#endif
