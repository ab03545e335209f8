// SPDX-License-Identifier: GPL-2.0-or-later
/* Decodes the decompressed payload of each kind of chunk: strings, tables, events and samples. */
#include "formats/recording/chunk.h"

static bool decode_strings(struct profile *profile, struct cursor *raw)
{
	if (cursor_read_uleb(raw) != profile->strings.entries.count || raw->failed || raw->end[-1])
		return false;
	while (cursor_get_remaining(raw)) {
		size_t length = strlen((const char *)raw->position);

		strtab_append(&profile->strings, cursor_read_bytes(raw, length + 1), length);
	}
	return true;
}

static u64 get_column_max(const struct profile *profile, const struct chunk_column *column,
			  struct cursor *raw)
{
	u64 limit = column->refers_to ? get_table_rows(profile, column->refers_to).count :
					column->limit;

	if (column->refers_to && !limit)
		cursor_fail(raw);
	if (limit)
		return limit - 1;
	return column->size == sizeof(u32) ? UINT32_MAX : UINT64_MAX;
}

static void decode_column(struct cursor *raw, struct chunk_column column, u64 max_value, u8 *rows,
			  size_t row_size, size_t first_row, size_t row_count)
{
	struct cursor cursor = *raw;
	u64 state = 0;

	for (size_t i = first_row; i < first_row + row_count; i++) {
		u8 *row = rows + i * row_size;
		u64 value = cursor_read_uleb(&cursor);

		if (column.coding == CODING_ID) {
			value = id_decode(value, &state);
		} else if (column.coding == CODING_BACK_REFERENCE ||
			   column.coding == CODING_OPTIONAL_BACK_REFERENCE) {
			value = value || column.coding == CODING_BACK_REFERENCE ? i - value : 0;
			max_value = i - 1;
		} else if (column.coding == CODING_BASE_RELATIVE) {
			value += load_field(row + column.base, sizeof(u64));
		} else if (column.coding == CODING_DELTA) {
			state += zigzag_decode(value);
			value = state;
		}
		if (unlikely(value > max_value))
			cursor_fail(&cursor);
		if (column.size == sizeof(u32))
			*(u32 *)(row + column.offset) = value;
		else
			*(u64 *)(row + column.offset) = value;
	}
	*raw = cursor;
}

static size_t get_max_row_count(const struct cursor *raw)
{
	return MIN(cursor_get_remaining(raw), CHUNK_MAX_ROWS);
}

/*
 * Decodes a table chunk into @rows from index @first_row on. @rows must have capacity for
 * @first_row + get_max_row_count() rows. Returns the number of rows decoded, or 0 with @raw marked
 * as failed.
 */
static size_t decode_rows(const struct profile *profile, enum chunk_kind kind, struct cursor *raw,
			  void *rows, size_t first_row)
{
	const struct table_layout *layout = &table_layouts[kind];
	u64 stored_first_row = cursor_read_uleb(raw), row_count = cursor_read_uleb(raw);

	if (stored_first_row != first_row || row_count > get_max_row_count(raw) ||
	    first_row + row_count >= UINT32_MAX)
		cursor_fail(raw);
	else if (row_count)
		memset((u8 *)rows + first_row * layout->row_size, 0, row_count * layout->row_size);
	for (const struct chunk_column *column = layout->columns; column->size && !raw->failed;
	     column++) {
		if (column->optional && !cursor_get_remaining(raw))
			break;
		decode_column(raw, *column, get_column_max(profile, column, raw), rows,
			      layout->row_size, first_row, row_count);
	}
	return raw->failed ? 0 : row_count;
}

#define decode_table(profile, kind, raw, array)                                                    \
	({                                                                                         \
		array_reserve(array, get_max_row_count(raw));                                      \
		(array)->count += decode_rows(profile, kind, raw, (array)->items, (array)->count); \
		!(raw)->failed;                                                                    \
	})

static bool decode_frame_updates(struct profile *profile, struct cursor *raw)
{
	size_t first_row = profile->frame_updates.count, end_row;

	if (!decode_table(profile, CHUNK_FRAME_UPDATES, raw, &profile->frame_updates))
		return false;
	end_row = profile->frame_updates.count;
	profile->frame_updates.count = first_row;
	for (size_t i = first_row; i < end_row; i++)
		profile_update_frame(profile, profile->frame_updates.items[i]);
	return true;
}

static bool decode_events(struct profile *profile, const struct chunk_header *header,
			  struct cursor *raw)
{
	__cleanup_free struct event *events = XNEWVEC(struct event, get_max_row_count(raw));
	u64 start_date = cursor_read_uleb(raw);
	size_t count = decode_rows(profile, CHUNK_EVENTS, raw, events, 0);

	/* The event list must not shrink: earlier samples may reference any existing event. */
	if (raw->failed || count > MAX_EVENTS || count < profile->events.count)
		return false;
	profile->events.count = 0;
	array_append(&profile->events, events, count);
	profile->start_time = header->first_time;
	profile->end_time = header->last_time;
	profile->start_date = start_date;
	return true;
}

static u64 decode_value(struct cursor *values, u64 max_value)
{
	u64 value = cursor_read_uleb(values);

	if (value > max_value)
		cursor_fail(values);
	return value;
}

static void decode_changes(struct sample *sample, u8 changes, struct cursor *values)
{
	if (changes & CHANGE_THREAD)
		sample->thread = decode_value(values, UINT32_MAX);
	if (changes & CHANGE_CPU)
		sample->cpu = decode_value(values, UINT16_MAX);
	if (changes & CHANGE_EVENT)
		sample->event = decode_value(values, UINT8_MAX);
	if (changes & CHANGE_CONTEXT)
		sample->context = decode_value(values, UINT8_MAX);
	if (changes & CHANGE_WEIGHT)
		sample->weight = cursor_read_uleb(values);
	if (changes & ~CHANGE_ALL || (sample->context & CONTEXT_MASK) >= NR_CONTEXTS)
		cursor_fail(values);
}

static u32 decode_fields(struct profile *profile, struct cursor *column)
{
	u64 length = cursor_read_uleb(column);
	const void *data = cursor_read_bytes(column, length);
	u32 fields = column->failed ? 0 : profile_add_fields(profile, data, length);

	if (!fields)
		cursor_fail(column);
	return fields;
}

static bool split_columns(struct cursor *raw, struct cursor *columns)
{
	for (int i = 0; i < NR_SAMPLE_COLUMNS; i++) {
		u64 size = i == SAMPLE_FIELDS && !cursor_get_remaining(raw) ? 0 :
									      cursor_read_uleb(raw);

		columns[i] = cursor_split(raw, size);
		if (raw->failed)
			return false;
	}
	return cursor_get_remaining(&columns[SAMPLE_CHANGES]) <= CHUNK_MAX_ROWS;
}

static bool decode_samples(struct profile *profile, struct cursor *raw, u64 *orphan_count)
{
	struct cursor columns[NR_SAMPLE_COLUMNS];
	struct sample sample = {};
	size_t count, kept_count = 0;
	u64 highest_stack = 0;

	if (!split_columns(raw, columns))
		return false;
	count = cursor_get_remaining(&columns[SAMPLE_CHANGES]);
	array_reserve(&profile->samples, count);
	for (size_t i = 0; i < count; i++) {
		u64 stack = id_decode(cursor_read_uleb(&columns[SAMPLE_STACKS]), &highest_stack);
		u8 changes = columns[SAMPLE_CHANGES].position[i];

		if (changes)
			decode_changes(&sample, changes, &columns[SAMPLE_VALUES]);
		sample.fields = changes & CHANGE_FIELDS ?
					decode_fields(profile, &columns[SAMPLE_FIELDS]) :
					0;
		sample.time += zigzag_decode(cursor_read_uleb(&columns[SAMPLE_TIMES]));
		sample.stack = stack;
		if (stack < profile->stacks.count && sample.thread < profile->threads.count &&
		    sample.event < profile->events.count)
			profile->samples.items[profile->samples.count + kept_count++] = sample;
	}
	if (columns[SAMPLE_VALUES].failed || columns[SAMPLE_STACKS].failed ||
	    columns[SAMPLE_TIMES].failed || columns[SAMPLE_FIELDS].failed)
		return false;
	profile->samples.count += kept_count;
	*orphan_count += count - kept_count;
	return true;
}

bool recording_chunk_decode(struct profile *profile, const struct chunk_header *header,
			    struct cursor raw, u64 *orphan_count)
{
	switch (header->kind) {
	case CHUNK_STRINGS:
		return decode_strings(profile, &raw);
	case CHUNK_OBJECTS:
		return decode_table(profile, CHUNK_OBJECTS, &raw, &profile->objects);
	case CHUNK_FRAMES:
		return decode_table(profile, CHUNK_FRAMES, &raw, &profile->frames);
	case CHUNK_SOURCES:
		return decode_table(profile, CHUNK_SOURCES, &raw, &profile->sources);
	case CHUNK_FRAME_UPDATES:
		return decode_frame_updates(profile, &raw);
	case CHUNK_STACKS:
		return decode_table(profile, CHUNK_STACKS, &raw, &profile->stacks);
	case CHUNK_THREADS:
		return decode_table(profile, CHUNK_THREADS, &raw, &profile->threads);
	case CHUNK_METADATA:
		return decode_table(profile, CHUNK_METADATA, &raw, &profile->metadata);
	case CHUNK_EVENTS:
		return decode_events(profile, header, &raw);
	case CHUNK_SAMPLES:
		return decode_samples(profile, &raw, orphan_count);
	default:
		return true;
	}
}
