// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Splits perf.data into records, decompresses them and sorts them by time. perf drains each CPU's
 * ring in turn, and marks the end of each round. No record after a round is older than the newest
 * of the round before it, so only two rounds need to be sorted at a time.
 */
#include "formats/perf_data/stream.h"

#include <zstd.h>

#define DECOMPRESS_BUFFER_SIZE (128 * 1024)
#define REASON_TRUNCATED "truncated"
#define REASON_CORRUPT "corrupt"

/* The members of a struct perf_record, packed because a round may have millions. */
struct queued_record {
	u64 time;
	const u8 *body;
	u16 body_size;
	u16 type; /* below PERF_FIRST_TOOL_RECORD */
	u16 misc;
	bool owns_body;
};

typedef ARRAY(struct queued_record) record_queue;

struct sorter {
	struct perf_stream *stream;
	record_queue queue;
	record_queue scratch; /* destination of a merge pass */
	u64 max_time;
	u64 flush_time; /* @max_time at the end of the previous round */
	const u8 *round_end; /* end of the previous round in the mapped file */
	ZSTD_DStream *zstd;
	ARRAY(u8) decompressed;
};

/* Returns the end of the records from @start that are in time order. It is at most @end. */
static const struct queued_record *find_run_end(const struct queued_record *start,
						const struct queued_record *end)
{
	for (u64 time = 0; start < end && start->time >= time; start++)
		time = start->time;
	return start;
}

/* Merges the runs [@start, @middle) and [@middle, @end) into @out. The first wins a tie. */
static void merge_runs(struct queued_record *out, const struct queued_record *start,
		       const struct queued_record *middle, const struct queued_record *end)
{
	const struct queued_record *left = start, *right = middle;

	while (left < middle && right < end)
		*out++ = right->time < left->time ? *right++ : *left++;
	out = mempcpy(out, left, (middle - left) * sizeof(*out));
	memcpy(out, right, (end - right) * sizeof(*out));
}

/*
 * Sorts the queue by time with a natural merge sort, which is stable. The records of each ring are
 * already in order, so it needs only a few passes.
 */
static void sort_queue(struct sorter *sorter)
{
	while (sorter->queue.count) {
		record_queue queue = sorter->queue;
		const struct queued_record *end = queue.items + queue.count;

		if (find_run_end(queue.items, end) == end)
			return;
		array_reserve(&sorter->scratch, queue.count);
		for (const struct queued_record *start = queue.items; start < end;) {
			const struct queued_record *middle = find_run_end(start, end);
			const struct queued_record *next = find_run_end(middle, end);

			merge_runs(sorter->scratch.items + (start - queue.items), start, middle,
				   next);
			start = next;
		}
		sorter->queue = sorter->scratch;
		sorter->queue.count = queue.count;
		sorter->scratch = queue;
		sorter->scratch.count = 0;
	}
}

static void release_record(const struct queued_record *queued)
{
	if (queued->owns_body)
		free((void *)queued->body);
}

static struct perf_record unpack_record(const struct queued_record *queued)
{
	return (struct perf_record){ queued->type,
				     queued->misc,
				     { queued->body, queued->body + queued->body_size } };
}

/* Prefetches the records after @index in the queue, and passes one to on_upcoming_record. */
static void prefetch_records(const struct sorter *sorter, size_t index)
{
	const struct queued_record *prefetched_record;
	struct perf_record upcoming;

	if (index + 2 * PERF_LOOKAHEAD >= sorter->queue.count)
		return;
	/* A sample has its fixed fields at the start, and the size of its stack copy at the end. */
	prefetched_record = &sorter->queue.items[index + 2 * PERF_LOOKAHEAD];
	__builtin_prefetch(prefetched_record->body);
	__builtin_prefetch(prefetched_record->body +
			   MIN(prefetched_record->body_size, CACHE_LINE_SIZE));
	__builtin_prefetch(prefetched_record->body + prefetched_record->body_size);
	upcoming = unpack_record(&sorter->queue.items[index + PERF_LOOKAHEAD]);
	sorter->stream->on_upcoming_record(sorter->stream->context, &upcoming);
}

/* Delivers the queued records up to @time_limit in time order. Returns the callback's result. */
static int flush_queue(struct sorter *sorter, u64 time_limit)
{
	size_t flushed_count = 0;
	int result = 0;

	sort_queue(sorter);
	for (; !result && flushed_count < sorter->queue.count &&
	       sorter->queue.items[flushed_count].time <= time_limit;
	     flushed_count++) {
		struct perf_record record = unpack_record(&sorter->queue.items[flushed_count]);

		prefetch_records(sorter, flushed_count);
		result = sorter->stream->on_record(sorter->stream->context, &record);
		release_record(&sorter->queue.items[flushed_count]);
	}
	sorter->queue.count -= flushed_count;
	if (flushed_count)
		memmove(sorter->queue.items, sorter->queue.items + flushed_count,
			sorter->queue.count * sizeof(struct queued_record));
	return result;
}

/*
 * Queues @record, or delivers it immediately if it has no timestamp. The end of a round flushes the
 * queue. Unless @is_persistent, the body is about to be overwritten, so it is copied.
 */
static int queue_record(struct sorter *sorter, struct perf_record *record, bool is_persistent)
{
	struct perf_stream *stream = sorter->stream;
	size_t size = cursor_get_remaining(&record->body);
	u64 time = 0;

	if (record->type == PERF_TOOL_FINISHED_ROUND) {
		int result = flush_queue(sorter, sorter->flush_time);

		sorter->flush_time = sorter->max_time;
		input_release(stream->input, sorter->round_end);
		sorter->round_end = stream->bytes.position;
		return result;
	}
	if (record->type < PERF_FIRST_TOOL_RECORD && stream->events->attrs.count)
		time = perf_record_get_time(stream->events, record);
	if (!time || time == UINT64_MAX)
		return stream->on_record(stream->context, record);
	sorter->max_time = MAX(sorter->max_time, time);
	*array_push(&sorter->queue) = (struct queued_record){
		.time = time,
		.body = is_persistent ? record->body.position :
					xmemdup(record->body.position, size, size),
		.body_size = size,
		.type = record->type,
		.misc = record->misc,
		.owns_body = !is_persistent,
	};
	return 0;
}

/*
 * Parses the first record of @bytes into @record, which is zeroed if it is incomplete or invalid.
 * Returns the record's size, or the header's size if @bytes has no complete header.
 */
static size_t peek_record(struct cursor bytes, struct perf_record *record)
{
	struct perf_event_header header;

	*record = (struct perf_record){};
	if (cursor_get_remaining(&bytes) < sizeof(header))
		return sizeof(header);
	memcpy(&header, bytes.position, sizeof(header));
	if (header.size >= sizeof(header) && header.size <= cursor_get_remaining(&bytes))
		*record = (struct perf_record){ header.type,
						header.misc,
						{ bytes.position + sizeof(header),
						  bytes.position + header.size } };
	return header.size;
}

/*
 * Queues the complete records in @sorter->decompressed. Keeps a partial record at the end, since a
 * record may span two compressed records.
 */
static int queue_decompressed_records(struct sorter *sorter)
{
	struct cursor bytes = cursor_create(sorter->decompressed.items, sorter->decompressed.count);
	struct perf_record record;
	size_t size;

	while ((size = peek_record(bytes, &record)) <= cursor_get_remaining(&bytes)) {
		if (!record.type) {
			sorter->stream->corruption_reason = REASON_CORRUPT;
			break;
		}
		if (queue_record(sorter, &record, false))
			return -1;
		bytes.position += size;
	}
	sorter->decompressed.count = cursor_get_remaining(&bytes);
	memmove(sorter->decompressed.items, bytes.position, sorter->decompressed.count);
	return 0;
}

static int decompress_record(struct sorter *sorter, struct perf_record *record)
{
	u64 size = record->type == PERF_TOOL_COMPRESSED2 ?
			   cursor_read_fixed(&record->body, sizeof(size)) :
			   UINT64_MAX;
	ZSTD_inBuffer in = { record->body.position,
			     MIN(size, cursor_get_remaining(&record->body)) };
	ZSTD_outBuffer out;

	sorter->zstd = sorter->zstd ?: ZSTD_createDStream();
	if (!sorter->zstd)
		xmalloc_failed(0);
	do {
		array_reserve(&sorter->decompressed, DECOMPRESS_BUFFER_SIZE);
		out = (ZSTD_outBuffer){ sorter->decompressed.items + sorter->decompressed.count,
					DECOMPRESS_BUFFER_SIZE };
		if (ZSTD_isError(ZSTD_decompressStream(sorter->zstd, &out, &in)))
			sorter->stream->corruption_reason = REASON_CORRUPT;
		sorter->decompressed.count += out.pos;
		if (queue_decompressed_records(sorter))
			return -1;
	} while (!sorter->stream->corruption_reason && (in.pos < in.size || out.pos == out.size));
	return 0;
}

static struct cursor peek_bytes(struct perf_stream *stream, size_t size)
{
	return stream->is_pipe ? input_peek(stream->input, size) : stream->bytes;
}

static void skip_bytes(struct perf_stream *stream, u64 size)
{
	while (size && !stream->corruption_reason) {
		struct cursor next = peek_bytes(stream, 1);
		size_t skip_size = MIN(size, cursor_get_remaining(&next));

		if (stream->is_pipe)
			input_skip(stream->input, skip_size);
		else
			stream->bytes.position += skip_size;
		stream->offset += skip_size;
		stream->corruption_reason = skip_size ? NULL : REASON_TRUNCATED;
		size -= skip_size;
	}
}

/* Returns the size of the data that follows @record and that its header's size excludes. */
static u64 get_trailing_size(struct perf_record record)
{
	if (record.type == PERF_TOOL_TRACING_DATA)
		return roundup(cursor_read_fixed(&record.body, sizeof(u32)), sizeof(u64));
	return record.type == PERF_TOOL_AUXTRACE ? cursor_read_fixed(&record.body, sizeof(u64)) : 0;
}

static int read_records(struct sorter *sorter)
{
	struct perf_stream *stream = sorter->stream;

	while (!stream->corruption_reason) {
		struct perf_record record;
		size_t size =
			peek_record(peek_bytes(stream, sizeof(struct perf_event_header)), &record);
		struct cursor next = peek_bytes(stream, MAX(size, 1));
		bool is_compressed;
		u64 trailing_size;

		if (!cursor_get_remaining(&next))
			break;
		peek_record(next, &record);
		if (!record.type) {
			stream->corruption_reason = size > cursor_get_remaining(&next) ?
							    REASON_TRUNCATED :
							    REASON_CORRUPT;
			break;
		}
		/* Each header locates the next, but most samples have the same size. */
		__builtin_prefetch(next.position +
				   MIN(PERF_LOOKAHEAD * size, cursor_get_remaining(&next)));
		trailing_size = get_trailing_size(record);
		is_compressed =
			record.type == PERF_TOOL_COMPRESSED || record.type == PERF_TOOL_COMPRESSED2;
		if (is_compressed ? decompress_record(sorter, &record) :
				    queue_record(sorter, &record, !stream->is_pipe))
			return -1;
		skip_bytes(stream, size);
		skip_bytes(stream, trailing_size);
	}
	if (!stream->corruption_reason && sorter->decompressed.count)
		stream->corruption_reason = REASON_TRUNCATED;
	return flush_queue(sorter, UINT64_MAX);
}

int perf_stream_read(struct perf_stream *stream)
{
	struct sorter sorter = { .stream = stream };
	int result = read_records(&sorter);

	array_for_each(queued, &sorter.queue)
		release_record(queued);
	array_deinit(&sorter.queue);
	array_deinit(&sorter.scratch);
	array_deinit(&sorter.decompressed);
	ZSTD_freeDStream(sorter.zstd);
	return result;
}
