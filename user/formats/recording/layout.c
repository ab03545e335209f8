// SPDX-License-Identifier: GPL-2.0-or-later
/* The column layout of each table in a recording, and the checksum function. */
#include "formats/recording/layout.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define FIELD(type, field) \
	.offset = offsetof(struct type, field), .size = sizeof(((struct type *)0)->field)

/* Readers ignore unknown trailing columns, so new columns may be appended to a table. */
static const struct chunk_column object_columns[] = {
	{ FIELD(object, path), .coding = CODING_ID, .refers_to = CHUNK_STRINGS },
	{ FIELD(object, build_id), .coding = CODING_ID, .refers_to = CHUNK_STRINGS },
	{ FIELD(object, kind), .limit = NR_OBJECT_KINDS },
	{ FIELD(object, size), .optional = true },
	{ FIELD(object, mtime), .optional = true },
	{ FIELD(object, text_offset), .optional = true },
	{ FIELD(object, text_address), .optional = true },
	{ FIELD(object, text_size), .optional = true },
	{ 0 },
};

static const struct chunk_column source_columns[] = {
	{ FIELD(source, file), .coding = CODING_ID, .refers_to = CHUNK_STRINGS },
	{ FIELD(source, line), .coding = CODING_DELTA },
	{ FIELD(source, function), .coding = CODING_ID, .refers_to = CHUNK_STRINGS },
	{ FIELD(source, caller), .coding = CODING_OPTIONAL_BACK_REFERENCE },
	{ 0 },
};

static const struct chunk_column frame_update_columns[] = {
	{ FIELD(frame_update, frame), .coding = CODING_DELTA, .refers_to = CHUNK_FRAMES },
	{ FIELD(frame_update, name), .coding = CODING_ID, .refers_to = CHUNK_STRINGS },
	{ FIELD(frame_update, start), .coding = CODING_DELTA },
	{ FIELD(frame_update, source), .coding = CODING_ID, .refers_to = CHUNK_SOURCES },
	{ 0 },
};

static const struct chunk_column frame_columns[] = {
	{ FIELD(frame, object), .refers_to = CHUNK_OBJECTS },
	{ FIELD(frame, name), .coding = CODING_ID, .refers_to = CHUNK_STRINGS },
	{ FIELD(frame, start) },
	{ FIELD(frame, offset), .coding = CODING_BASE_RELATIVE,
	  .base = offsetof(struct frame, start) },
	{ FIELD(frame, source), .coding = CODING_ID, .refers_to = CHUNK_SOURCES, .optional = true },
	{ 0 },
};

static const struct chunk_column stack_columns[] = {
	{ FIELD(stack, parent), .coding = CODING_BACK_REFERENCE },
	{ FIELD(stack, frame), .coding = CODING_ID, .refers_to = CHUNK_FRAMES },
	{ 0 },
};

static const struct chunk_column thread_columns[] = {
	{ FIELD(thread, pid), .coding = CODING_DELTA },
	{ FIELD(thread, tid), .coding = CODING_DELTA },
	{ FIELD(thread, comm), .coding = CODING_ID, .refers_to = CHUNK_STRINGS },
	{ FIELD(thread, cgroup), .coding = CODING_ID, .refers_to = CHUNK_STRINGS,
	  .optional = true },
	{ 0 },
};

static const struct chunk_column metadata_columns[] = {
	{ FIELD(metadata_entry, key), .coding = CODING_ID, .refers_to = CHUNK_STRINGS },
	{ FIELD(metadata_entry, value), .coding = CODING_ID, .refers_to = CHUNK_STRINGS },
	{ 0 },
};

static const struct chunk_column event_columns[] = {
	{ FIELD(event, name), .refers_to = CHUNK_STRINGS },
	{ FIELD(event, unit), .limit = NR_UNITS },
	{ FIELD(event, decimals), .limit = MAX_DECIMALS + 1 },
	{ FIELD(event, frequency) },
	{ FIELD(event, period) },
	{ FIELD(event, nr_triggered) },
	{ FIELD(event, nr_lost) },
	{ FIELD(event, nr_in_profiler) },
	{ FIELD(event, nr_throttled) },
	{ FIELD(event, format), .refers_to = CHUNK_STRINGS, .optional = true },
	{ FIELD(event, nr_filtered_out), .optional = true },
	{ 0 },
};

static const struct chunk_column index_columns[] = {
	{ FIELD(index_entry, kind) },
	{ FIELD(index_entry, offset), .coding = CODING_DELTA },
	{ FIELD(index_entry, first_time), .coding = CODING_DELTA },
	{ FIELD(index_entry, last_time), .coding = CODING_DELTA },
	{ 0 },
};

const struct table_layout table_layouts[NR_CHUNK_KINDS] = {
	[CHUNK_OBJECTS] = { sizeof(struct object), object_columns },
	[CHUNK_FRAMES] = { sizeof(struct frame), frame_columns },
	[CHUNK_STACKS] = { sizeof(struct stack), stack_columns },
	[CHUNK_THREADS] = { sizeof(struct thread), thread_columns },
	[CHUNK_METADATA] = { sizeof(struct metadata_entry), metadata_columns },
	[CHUNK_EVENTS] = { sizeof(struct event), event_columns },
	[CHUNK_INDEX] = { sizeof(struct index_entry), index_columns },
	[CHUNK_SOURCES] = { sizeof(struct source), source_columns },
	[CHUNK_FRAME_UPDATES] = { sizeof(struct frame_update), frame_update_columns },
};

#define ROWS(array) ((struct table_rows){ (array).items, (array).count })

struct table_rows get_table_rows(const struct profile *profile, enum chunk_kind kind)
{
	const struct table_rows rows[NR_CHUNK_KINDS] = {
		[CHUNK_STRINGS] = ROWS(profile->strings.entries),
		[CHUNK_OBJECTS] = ROWS(profile->objects),
		[CHUNK_FRAMES] = ROWS(profile->frames),
		[CHUNK_STACKS] = ROWS(profile->stacks),
		[CHUNK_THREADS] = ROWS(profile->threads),
		[CHUNK_METADATA] = ROWS(profile->metadata),
		[CHUNK_EVENTS] = ROWS(profile->events),
		[CHUNK_SOURCES] = ROWS(profile->sources),
		[CHUNK_FRAME_UPDATES] = ROWS(profile->frame_updates),
	};

	return rows[kind];
}

u32 recording_compute_checksum(const void *data, size_t size)
{
	return XXH32(data, size, 0);
}
