// SPDX-License-Identifier: GPL-2.0-or-later
/* Encodes a profile's tables and samples as compressed chunks, and writes them to a recording. */
#include "formats/recording/writer.h"

#include <errno.h>
#include <zstd.h>

#include "base/cursor.h"
#include "base/error.h"
#include "formats/recording/layout.h"

/* Samples, stacks and frames are numerous and mostly random, so higher levels gain little. */
#define SAMPLES_ZSTD_LEVEL (-100)
#define FIELDS_ZSTD_LEVEL (-3)
#define TABLES_ZSTD_LEVEL 1

#define MAX_BATCH_SAMPLES 16384
#define MAX_BATCH_FIELD_BYTES (1U << 20) /* soft limit: one run of samples may exceed it */
#define MAX_RUN_SAMPLES 512

typedef ARRAY(u8) byte_array;

/* The encoded columns of the next samples chunk. Only the pages that are written use memory. */
struct sample_batch {
	struct sample previous;
	u64 highest_stack;
	u64 first_time;
	u64 last_time;
	byte_array fields;
	u8 *end[SAMPLE_FIELDS]; /* write pointer of each fixed-capacity column */
	u8 changes[MAX_BATCH_SAMPLES];
	u8 values[MAX_BATCH_SAMPLES * 3 * ULEB_MAX_SIZE];
	u8 stacks[MAX_BATCH_SAMPLES * ULEB_MAX_SIZE];
	u8 times[MAX_BATCH_SAMPLES * ULEB_MAX_SIZE];
};

struct recording_writer {
	int fd;
	int error; /* sticky errno: nothing may be written after a partial chunk */
	u64 size; /* bytes written to @fd */
	const struct profile *profile;
	size_t rows_written[NR_CHUNK_KINDS];
	ZSTD_CCtx *zstd;
	byte_array raw; /* uncompressed payload of the chunk being built */
	byte_array output; /* bytes for the next write to @fd */
	byte_array pending_samples; /* sample chunks, which must follow the rows they reference */
	ARRAY(struct index_entry) index;
	struct sample_batch batch;
};

static void append_bytes(byte_array *bytes, const void *data, size_t size)
{
	array_append(bytes, data, size);
}

static void append_varint(byte_array *bytes, u64 value)
{
	array_reserve(bytes, ULEB_MAX_SIZE);
	bytes->count = encode_uleb(bytes->items + bytes->count, value) - bytes->items;
}

static void batch_reset(struct sample_batch *batch)
{
	batch->previous = (struct sample){};
	batch->highest_stack = 0;
	batch->fields.count = 0;
	batch->first_time = UINT64_MAX;
	batch->last_time = 0;
	batch->end[SAMPLE_CHANGES] = batch->changes;
	batch->end[SAMPLE_VALUES] = batch->values;
	batch->end[SAMPLE_STACKS] = batch->stacks;
	batch->end[SAMPLE_TIMES] = batch->times;
}

struct recording_writer *recording_writer_create(int fd, const struct profile *profile)
{
	struct recording_writer *writer = xcalloc(1, sizeof(*writer));

	writer->fd = fd;
	writer->profile = profile;
	writer->zstd = ZSTD_createCCtx();
	if (!writer->zstd)
		xmalloc_failed(0);
	/* Every profile starts with the empty string, stack and source. */
	writer->rows_written[CHUNK_STRINGS] = 1;
	writer->rows_written[CHUNK_STACKS] = 1;
	writer->rows_written[CHUNK_SOURCES] = 1;
	batch_reset(&writer->batch);
	return writer;
}

void recording_writer_destroy(struct recording_writer *writer)
{
	if (!writer)
		return;
	array_deinit(&writer->batch.fields);
	array_deinit(&writer->index);
	array_deinit(&writer->pending_samples);
	array_deinit(&writer->output);
	array_deinit(&writer->raw);
	ZSTD_freeCCtx(writer->zstd);
	free(writer);
}

static int get_compression_level(const struct recording_writer *writer, enum chunk_kind kind)
{
	if (kind == CHUNK_SAMPLES && writer->batch.fields.count)
		return FIELDS_ZSTD_LEVEL;
	return kind == CHUNK_SAMPLES || kind == CHUNK_STACKS || kind == CHUNK_FRAMES ?
		       SAMPLES_ZSTD_LEVEL :
		       TABLES_ZSTD_LEVEL;
}

/* Compresses @writer->raw into a chunk appended to @output. Sets @writer->error on failure. */
static void compress_chunk(struct recording_writer *writer, byte_array *output,
			   enum chunk_kind kind, u64 first_time, u64 last_time)
{
	struct chunk_header header = { .kind = kind,
				       .raw_size = writer->raw.count,
				       .first_time = first_time,
				       .last_time = last_time };
	size_t capacity = ZSTD_compressBound(header.raw_size), size;
	u8 *payload;

	array_reserve(output, sizeof(header) + capacity);
	payload = output->items + output->count + sizeof(header);
	size = ZSTD_compressCCtx(writer->zstd, payload, capacity, writer->raw.items,
				 header.raw_size, get_compression_level(writer, kind));
	writer->raw.count = 0;
	if (ZSTD_isError(size)) {
		writer->error = ENOMEM;
		return;
	}
	header.size = MAX(size, howmany(header.raw_size, CHUNK_MAX_RATIO));
	memset(payload + size, 0, header.size - size);
	memcpy(header.marker, CHUNK_MARKER, CHUNK_MARKER_SIZE);
	header.payload_checksum = recording_compute_checksum(payload, header.size);
	header.header_checksum = chunk_header_compute_checksum(&header);
	memcpy(payload - sizeof(header), &header, sizeof(header));
	output->count += sizeof(header) + header.size;
}

static __attribute__((noinline)) void compress_sample_batch(struct recording_writer *writer)
{
	struct sample_batch *batch = &writer->batch;
	const u8 *start[] = { batch->changes, batch->values, batch->stacks, batch->times };

	if (batch->end[SAMPLE_CHANGES] == batch->changes)
		return;
	for (int i = 0; i < SAMPLE_FIELDS; i++) {
		append_varint(&writer->raw, batch->end[i] - start[i]);
		append_bytes(&writer->raw, start[i], batch->end[i] - start[i]);
	}
	append_varint(&writer->raw, batch->fields.count);
	append_bytes(&writer->raw, batch->fields.items, batch->fields.count);
	compress_chunk(writer, &writer->pending_samples, CHUNK_SAMPLES, batch->first_time,
		       batch->last_time);
	batch_reset(batch);
}

static __always_inline u8 encode_change(struct sample_batch *batch, u64 value, u64 previous,
					u8 change)
{
	if (likely(value == previous))
		return 0;
	batch->end[SAMPLE_VALUES] = encode_uleb(batch->end[SAMPLE_VALUES], value);
	return change;
}

static __attribute__((noinline)) u8 encode_changes(struct sample_batch *batch,
						   const struct profile *profile,
						   const struct sample *sample,
						   const struct sample *previous)
{
	u8 changes = encode_change(batch, sample->thread, previous->thread, CHANGE_THREAD);

	if (sample->fields) {
		u32 length;
		const void *fields = profile_get_fields(profile, sample, &length);

		append_varint(&batch->fields, length);
		append_bytes(&batch->fields, fields, length);
		changes |= CHANGE_FIELDS;
	}
	changes |= encode_change(batch, sample->cpu, previous->cpu, CHANGE_CPU);
	changes |= encode_change(batch, sample->event, previous->event, CHANGE_EVENT);
	changes |= encode_change(batch, sample->context, previous->context, CHANGE_CONTEXT);
	return changes | encode_change(batch, sample->weight, previous->weight, CHANGE_WEIGHT);
}

static __always_inline bool is_unchanged_sample(const struct sample *a, const struct sample *b)
{
	static_assert(offsetof(struct sample, context) == offsetof(struct sample, thread) + 7,
		      "thread, CPU, event and context must be contiguous in one u64");
	return !a->fields && a->weight == b->weight && !memcmp(&a->thread, &b->thread, sizeof(u64));
}

/* Appends @count @samples to @batch. @count must be at least 1 and fit the batch's capacity. */
static void encode_samples(struct sample_batch *batch, const struct profile *profile,
			   const struct sample *samples, size_t count)
{
	u8 *changes = batch->end[SAMPLE_CHANGES], *stacks = batch->end[SAMPLE_STACKS];
	u64 highest_stack = batch->highest_stack, first_time = batch->first_time,
	    last_time = batch->last_time;
	const struct sample *previous = &batch->previous;
	u8 *times = batch->end[SAMPLE_TIMES];

	for (const struct sample *sample = samples; sample < samples + count; previous = sample++) {
		u64 time = sample->time;

		*changes++ = likely(is_unchanged_sample(sample, previous)) ?
				     0 :
				     encode_changes(batch, profile, sample, previous);
		stacks = encode_uleb(stacks, id_encode(sample->stack, &highest_stack));
		times = encode_uleb(times, zigzag_encode(time - previous->time));
		first_time = MIN(first_time, time);
		last_time = MAX(last_time, time);
	}
	batch->previous = *previous;
	batch->highest_stack = highest_stack;
	batch->first_time = first_time;
	batch->last_time = last_time;
	batch->end[SAMPLE_CHANGES] = changes;
	batch->end[SAMPLE_STACKS] = stacks;
	batch->end[SAMPLE_TIMES] = times;
}

void recording_writer_add(struct recording_writer *writer, const struct sample *samples,
			  size_t count)
{
	struct sample_batch *batch = &writer->batch;

	while (count) {
		size_t free_count = batch->changes + MAX_BATCH_SAMPLES - batch->end[SAMPLE_CHANGES];
		size_t run_count = MIN(MIN(count, free_count), MAX_RUN_SAMPLES);

		encode_samples(batch, writer->profile, samples, run_count);
		if (run_count == free_count || batch->fields.count > MAX_BATCH_FIELD_BYTES)
			compress_sample_batch(writer);
		samples += run_count;
		count -= run_count;
	}
}

/* The values of one column in a range of rows. */
struct column_range {
	struct chunk_column column;
	const u8 *rows;
	size_t row_size;
	size_t first_row;
	size_t end_row;
};

/* Encodes @range at @out, and returns the end. Constant arguments specialize the loop. */
static __always_inline u8 *encode_values(u8 *out, struct column_range range, size_t size,
					 enum column_coding coding)
{
	const u8 *field = range.rows + range.first_row * range.row_size + range.column.offset;
	u64 state = 0;

#pragma GCC unroll 4
	for (size_t i = range.first_row; i < range.end_row; i++, field += range.row_size) {
		u64 value = load_field(field, size), code = value;

		if (coding == CODING_ID) {
			code = id_encode(value, &state);
		} else if (coding == CODING_BACK_REFERENCE) {
			code = i - value;
		} else if (coding == CODING_OPTIONAL_BACK_REFERENCE) {
			code = value ? i - value : 0;
		} else if (coding == CODING_BASE_RELATIVE) {
			code -= load_field(field - range.column.offset + range.column.base,
					   sizeof(u64));
		} else if (coding == CODING_DELTA) {
			code = zigzag_encode(value - state);
			state = value;
		}
		out = encode_uleb(out, code);
	}
	return out;
}

/* Calls encode_values(), with a separate loop for each column of the stack and frame tables. */
static u8 *encode_column(u8 *out, struct column_range range)
{
	bool is_u32 = range.column.size == sizeof(u32);

	switch (range.column.coding) {
	case CODING_RAW:
		return is_u32 ? encode_values(out, range, sizeof(u32), CODING_RAW) :
				encode_values(out, range, sizeof(u64), CODING_RAW);
	case CODING_ID:
		return encode_values(out, range, sizeof(u32), CODING_ID);
	case CODING_BACK_REFERENCE:
		return encode_values(out, range, sizeof(u32), CODING_BACK_REFERENCE);
	case CODING_BASE_RELATIVE:
		return encode_values(out, range, sizeof(u64), CODING_BASE_RELATIVE);
	default:
		return encode_values(out, range, range.column.size, range.column.coding);
	}
}

/* Encodes one chunk of @rows, from index @first_row, into @raw. Returns the number encoded. */
static size_t encode_rows(byte_array *raw, enum chunk_kind kind, struct table_rows rows,
			  size_t first_row)
{
	const struct table_layout *layout = &table_layouts[kind];
	size_t count = MIN(rows.count - first_row, CHUNK_MAX_ROWS);

	append_varint(raw, first_row);
	append_varint(raw, count);
	for (const struct chunk_column *column = layout->columns; count && column->size; column++) {
		struct column_range range = { *column, rows.items, layout->row_size, first_row,
					      first_row + count };

		array_reserve(raw, count * ULEB_MAX_SIZE);
		raw->count = encode_column(raw->items + raw->count, range) - raw->items;
	}
	return count;
}

/* Encodes one chunk of strings, from index @first_row, into @raw. Returns the number encoded. */
static size_t encode_strings(byte_array *raw, struct table_rows rows, size_t first_row)
{
	const struct strtab_entry *entries = rows.items;
	size_t i;

	append_varint(raw, first_row);
	for (i = first_row; i < rows.count && raw->count < RECORDING_MAX_STRING; i++) {
		append_bytes(raw, entries[i].text, strnlen(entries[i].text, RECORDING_MAX_STRING));
		*array_push(raw) = '\0';
	}
	return i - first_row;
}

static void compress_table_chunk(struct recording_writer *writer, enum chunk_kind kind)
{
	compress_chunk(writer, &writer->output, kind, writer->profile->start_time,
		       writer->profile->end_time);
}

static void compress_new_rows(struct recording_writer *writer, enum chunk_kind kind,
			      struct table_rows rows)
{
	size_t *rows_written = &writer->rows_written[kind];

	while (*rows_written < rows.count) {
		if (kind == CHUNK_STRINGS)
			*rows_written += encode_strings(&writer->raw, rows, *rows_written);
		else
			*rows_written += encode_rows(&writer->raw, kind, rows, *rows_written);
		compress_table_chunk(writer, kind);
	}
}

/* Emits all events, since their totals change with each flush. Readers use the last such chunk. */
static void compress_events(struct recording_writer *writer)
{
	append_varint(&writer->raw, writer->profile->start_date);
	encode_rows(&writer->raw, CHUNK_EVENTS, get_table_rows(writer->profile, CHUNK_EVENTS), 0);
	compress_table_chunk(writer, CHUNK_EVENTS);
}

/* Adds an index entry for each chunk in @writer->output from @offset on. */
static void index_chunks(struct recording_writer *writer, size_t offset)
{
	while (offset < writer->output.count) {
		struct chunk_header header;

		memcpy(&header, writer->output.items + offset, sizeof(header));
		*array_push(&writer->index) =
			(struct index_entry){ writer->size + offset, header.first_time,
					      header.last_time, header.kind };
		offset += sizeof(header) + header.size;
	}
}

static int write_output_buffer(struct recording_writer *writer)
{
	for (size_t offset = 0; !writer->error && offset < writer->output.count;) {
		ssize_t written = TEMP_FAILURE_RETRY(write(
			writer->fd, writer->output.items + offset, writer->output.count - offset));

		if (written < 0) {
			writer->error = errno;
			break;
		}
		offset += written;
		writer->size += written;
	}
	writer->output.count = 0;
	if (!writer->error)
		return 0;
	errno = writer->error;
	return fail("cannot write the recording: %m");
}

int recording_writer_flush(struct recording_writer *writer)
{
	/* Each table references only rows of the tables before it. */
	static const enum chunk_kind tables[] = { CHUNK_STRINGS, CHUNK_OBJECTS,	      CHUNK_SOURCES,
						  CHUNK_FRAMES,	 CHUNK_FRAME_UPDATES, CHUNK_STACKS,
						  CHUNK_THREADS, CHUNK_METADATA };
	size_t first_chunk_offset;

	if (!writer->size) {
		struct recording_header header = { .version = RECORDING_VERSION };

		memcpy(header.magic, RECORDING_MAGIC, RECORDING_MAGIC_SIZE);
		append_bytes(&writer->output, &header, sizeof(header));
	}
	first_chunk_offset = writer->output.count;
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		compress_new_rows(writer, tables[i], get_table_rows(writer->profile, tables[i]));
	compress_events(writer);
	compress_sample_batch(writer);
	append_bytes(&writer->output, writer->pending_samples.items, writer->pending_samples.count);
	writer->pending_samples.count = 0;
	index_chunks(writer, first_chunk_offset);
	return write_output_buffer(writer);
}

int recording_writer_finish(struct recording_writer *writer)
{
	struct recording_trailer trailer;

	if (recording_writer_flush(writer))
		return -1;
	memcpy(trailer.magic, RECORDING_END_MAGIC, RECORDING_MAGIC_SIZE);
	trailer.index_offset = writer->size;
	compress_new_rows(writer, CHUNK_INDEX,
			  (struct table_rows){ writer->index.items, writer->index.count });
	append_bytes(&writer->output, &trailer, sizeof(trailer));
	return write_output_buffer(writer);
}

u64 recording_writer_get_size(const struct recording_writer *writer)
{
	return writer->size;
}

int recording_write(int fd, const struct profile *profile)
{
	struct recording_writer *writer = recording_writer_create(fd, profile);
	int result;

	recording_writer_add(writer, profile->samples.items, profile->samples.count);
	result = recording_writer_finish(writer);
	recording_writer_destroy(writer);
	return result;
}
