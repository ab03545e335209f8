// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads pprof's profile.proto. Fields may be in any order, so each is read in a separate pass. */
#include "base/error.h"
#include "formats/profile_builder.h"
#include "formats/format.h"
#include "formats/pprof/field_numbers.h"
#include "formats/pprof/protobuf.h"

#define NO_COLUMN SIZE_MAX
#define MAX_PROBED_FIELDS 64
#define MAX_LOCATION_LINES 1024

/* A mapping, function or location, with its id in the file. */
struct entry {
	u64 id;
	u64 bias; /* mapping: added to an address to get its file offset */
	u32 first; /* mapping: object; function: name; location: start index in reader.frames */
	u32 second; /* function: source file; location: number of frames */
};

typedef ARRAY(struct entry) entry_table;

/* A sample type: each sample has one value for each column. */
struct column {
	u32 name;
	enum unit unit;
	u64 factor; /* converts a value to @unit */
	u32 event;
};

struct reader {
	struct profile_builder builder;
	struct cursor file;
	u64 fields[NR_PPROF_FIELDS];
	ARRAY(u32) strings; /* string id for each index in the file's string table */
	ARRAY(struct column) columns;
	size_t count_column; /* column with the sample count for the other column, or NO_COLUMN */
	entry_table mappings;
	entry_table functions;
	entry_table locations;
	ARRAY(u32) frames; /* the frames of all locations */
	ARRAY(u32) sample_frames; /* the current sample's frames, innermost first */
	ARRAY(u64) values;
	bool has_threads;
	bool is_corrupt; /* a message is malformed or has a dangling reference */
	u64 negative_count;
};

static u32 get_string_id(struct reader *reader, u64 index)
{
	reader->is_corrupt |= index && index >= reader->strings.count;
	return index < reader->strings.count ? reader->strings.items[index] : 0;
}

static const char *get_string(struct reader *reader, u64 index)
{
	return profile_get_string(reader->builder.profile, get_string_id(reader, index));
}

static int compare_entries(const void *a, const void *b)
{
	return COMPARE(((const struct entry *)a)->id, ((const struct entry *)b)->id);
}

static const struct entry *find_entry(const entry_table *table, u64 id)
{
	if (id - 1 < table->count && table->items[id - 1].id == id)
		return &table->items[id - 1];
	return table->count ? bsearch(&(struct entry){ id }, table->items, table->count,
				      sizeof(struct entry), compare_entries) :
			      NULL;
}

static void read_numbers(struct reader *reader, struct cursor message, u64 *values, size_t count)
{
	reader->is_corrupt |= !proto_read_numbers(message, values, count);
}

static void read_string(struct reader *reader, struct cursor text)
{
	const char *chars = (const char *)text.position;

	*array_push(&reader->strings) =
		strtab_intern_n(&reader->builder.profile->strings, chars,
				strnlen(chars, cursor_get_remaining(&text)));
}

static void read_sample_type(struct reader *reader, struct cursor message)
{
	static const struct {
		const char *name;
		enum unit unit;
		u64 factor;
	} units[] = {
		{ "nanoseconds", UNIT_NANOSECONDS, 1 },
		{ "microseconds", UNIT_NANOSECONDS, 1000 },
		{ "milliseconds", UNIT_NANOSECONDS, NSEC_PER_MSEC },
		{ "seconds", UNIT_NANOSECONDS, NSEC_PER_SEC },
		{ "bytes", UNIT_BYTES, 1 },
		{ "samples", UNIT_SAMPLES, 1 },
	};
	struct column *column = array_push(&reader->columns);
	u64 type[NR_TYPE_FIELDS];

	read_numbers(reader, message, type, NR_TYPE_FIELDS);
	*column = (struct column){ get_string_id(reader, type[TYPE_NAME]), UNIT_EVENTS, 1 };
	if (!strcmp(get_string(reader, type[TYPE_NAME]), get_unit_name(UNIT_SAMPLES)))
		column->unit = UNIT_SAMPLES;
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (!strcmp(get_string(reader, type[TYPE_UNIT]), units[i].name))
			*column = (struct column){ column->name, units[i].unit, units[i].factor };
	}
}

static void read_mapping(struct reader *reader, struct cursor message)
{
	u64 mapping[NR_MAPPING_FIELDS];
	const char *path;
	u32 object;

	read_numbers(reader, message, mapping, NR_MAPPING_FIELDS);
	path = get_string(reader, mapping[MAPPING_PATH]);
	object = builder_intern_object(&reader->builder, path,
				       get_string(reader, mapping[MAPPING_BUILD_ID]),
				       classify_object_path(path));
	*array_push(&reader->mappings) =
		(struct entry){ mapping[MAPPING_ID],
				mapping[MAPPING_OFFSET] - mapping[MAPPING_START], object };
}

static void read_function(struct reader *reader, struct cursor message)
{
	u64 function[NR_FUNCTION_FIELDS];
	u32 name;

	read_numbers(reader, message, function, NR_FUNCTION_FIELDS);
	name = get_string_id(reader, function[FUNCTION_NAME] ?: function[FUNCTION_SYSTEM_NAME]);
	*array_push(&reader->functions) =
		(struct entry){ function[FUNCTION_ID], 0, name,
				get_string_id(reader, function[FUNCTION_FILE]) };
}

static void add_line(struct reader *reader, struct frame frame, struct cursor message)
{
	struct profile *profile = reader->builder.profile;
	const struct entry *function;
	u64 line[NR_LINE_FIELDS];

	read_numbers(reader, message, line, NR_LINE_FIELDS);
	function = find_entry(&reader->functions, line[LINE_FUNCTION]);
	reader->is_corrupt |= !function && line[LINE_FUNCTION];
	frame.name = function ? function->first : 0;
	if (function && function->second) {
		frame.source = profile->sources.count;
		*array_push(&profile->sources) =
			(struct source){ .file = function->second, .line = line[LINE_NUMBER] };
	}
	if (!strcmp(profile_get_string(profile, frame.name), TRUNCATED_NAME))
		*array_push(&reader->frames) =
			builder_intern_truncation_frame(&reader->builder, TRUNCATED_UNSPECIFIED);
	else
		*array_push(&reader->frames) = builder_intern_frame(&reader->builder, frame);
}

/* Parses a Location, which has a Line for each inlined function, innermost first. */
static void read_location(struct reader *reader, struct cursor message)
{
	struct entry location = { .first = reader->frames.count };
	u64 numbers[LOCATION_LINE];
	const struct entry *mapping;
	struct proto_field field;
	struct frame frame = {};

	read_numbers(reader, message, numbers, LOCATION_LINE);
	mapping = find_entry(&reader->mappings, numbers[LOCATION_MAPPING]);
	frame.object = mapping ? mapping->first :
				 builder_intern_object(&reader->builder, "", "", OBJECT_USER);
	frame.offset = frame.start = numbers[LOCATION_ADDRESS] + (mapping ? mapping->bias : 0);
	while (proto_read_field(&message, &field)) {
		if (field.number == LOCATION_LINE)
			add_line(reader, frame, field.bytes);
	}
	if (reader->frames.count == location.first)
		*array_push(&reader->frames) = builder_intern_frame(&reader->builder, frame);
	location.id = numbers[LOCATION_ID];
	location.second = reader->frames.count - location.first;
	reader->is_corrupt |= location.second > MAX_LOCATION_LINES;
	*array_push(&reader->locations) = location;
}

static void read_label(struct reader *reader, struct cursor message, struct thread *thread)
{
	u64 label[NR_PPROF_LABEL_FIELDS];
	const char *key;

	read_numbers(reader, message, label, NR_PPROF_LABEL_FIELDS);
	key = get_string(reader, label[PPROF_LABEL_KEY]);
	if (!strcmp(key, "comm") || !strcmp(key, "thread_comm") || !strcmp(key, "thread_name"))
		thread->comm = get_string_id(reader, label[PPROF_LABEL_STRING]);
	else if (!strcmp(key, "cgroup"))
		thread->cgroup = get_string_id(reader, label[PPROF_LABEL_STRING]);
	else if (!strcmp(key, "pid"))
		thread->pid = label[PPROF_LABEL_NUMBER];
	else if (!strcmp(key, "tid"))
		thread->tid = label[PPROF_LABEL_NUMBER];
	reader->has_threads |= thread->comm != 0;
}

static void append_location_frames(struct reader *reader, u64 location_id)
{
	const struct entry *location = find_entry(&reader->locations, location_id);

	reader->is_corrupt |= !location;
	for (u32 i = 0; location && i < location->second; i++)
		*array_push(&reader->sample_frames) = reader->frames.items[location->first + i];
}

static void add_column_samples(struct reader *reader, struct sample *sample)
{
	u64 count =
		reader->count_column == NO_COLUMN ? 1 : reader->values.items[reader->count_column];

	sample->repeats = (s64)count > 0 ? MIN(count - 1, UINT32_MAX) : 0;
	for (size_t i = 0; i < reader->columns.count; i++) {
		const struct column *column = &reader->columns.items[i];
		u64 value = reader->values.items[i];

		reader->negative_count += (s64)value < 0;
		if (i == reader->count_column || (s64)value <= 0)
			continue;
		reader->is_corrupt |= ckd_mul(&sample->weight, value, column->factor);
		sample->event = column->event;
		builder_add_sample(&reader->builder, sample);
	}
}

static void read_sample(struct reader *reader, struct cursor message)
{
	struct thread thread = {};
	struct sample sample = {};
	struct proto_field field;

	reader->sample_frames.count = reader->values.count = 0;
	while (proto_read_field(&message, &field)) {
		if (field.number == SAMPLE_LABEL)
			read_label(reader, field.bytes, &thread);
		while (field.number == SAMPLE_LOCATIONS && cursor_get_remaining(&field.bytes))
			append_location_frames(reader, cursor_read_uleb(&field.bytes));
		while (field.number == SAMPLE_WEIGHTS && cursor_get_remaining(&field.bytes))
			*array_push(&reader->values) = cursor_read_uleb(&field.bytes);
		reader->is_corrupt |= field.bytes.failed;
	}
	reader->is_corrupt |= message.failed || reader->values.count != reader->columns.count;
	if (reader->is_corrupt || !reader->values.count)
		return;
	sample.stack = builder_push_frames(&reader->builder, 0, reader->sample_frames.items,
					   reader->sample_frames.count);
	sample.thread = builder_intern_thread(&reader->builder, thread);
	add_column_samples(reader, &sample);
}

/*
 * Calls @read_field for each top-level field with @number, then sorts @table by id unless it is
 * NULL. Returns 0, or -1 with an error if the file is corrupt.
 */
static int read_repeated_field(struct reader *reader, u32 number,
			       void (*read_field)(struct reader *reader, struct cursor bytes),
			       entry_table *table)
{
	struct cursor file = reader->file;
	struct proto_field field;

	while (proto_read_field(&file, &field)) {
		if (field.number == number)
			read_field(reader, field.bytes);
		if (reader->is_corrupt)
			return fail("the pprof profile is corrupt at byte %td",
				    field.bytes.position - reader->file.position);
	}
	if (table)
		array_sort(table, compare_entries);
	return 0;
}

/*
 * Adds an event for each column except the count column. Views show the first event, so the column
 * that pprof shows goes first: the default sample type, or else the last.
 */
static int add_events(struct reader *reader)
{
	struct profile *profile = reader->builder.profile;
	size_t count = reader->columns.count, default_column = count - 1;
	u32 default_type = get_string_id(reader, reader->fields[PPROF_DEFAULT_TYPE]);
	struct column *columns = reader->columns.items;

	if (!count || count > MAX_EVENTS)
		return fail("the pprof profile has %zu sample types; expected 1 to %d", count,
			    MAX_EVENTS);
	for (size_t i = 0; i < count; i++) {
		if (count == 2 && columns[i].unit == UNIT_SAMPLES &&
		    columns[!i].unit != UNIT_SAMPLES)
			reader->count_column = i;
		if (default_type && columns[i].name == default_type)
			default_column = i;
	}
	for (size_t i = 0; i < count; i++) {
		struct column *column = &columns[(default_column + i) % count];

		if ((default_column + i) % count == reader->count_column)
			continue;
		column->event = profile->events.count;
		*array_push(&profile->events) =
			(struct event){ .name = column->name, .unit = column->unit };
	}
	return 0;
}

static void reader_deinit(struct reader *reader)
{
	array_deinit(&reader->values);
	array_deinit(&reader->sample_frames);
	array_deinit(&reader->frames);
	array_deinit(&reader->locations);
	array_deinit(&reader->functions);
	array_deinit(&reader->mappings);
	array_deinit(&reader->columns);
	array_deinit(&reader->strings);
	builder_deinit(&reader->builder);
}

static int read_pprof(struct input *input, struct profile *profile)
{
	struct reader reader __cleanup(reader_deinit) = { .file = input_read_all(input),
							  .count_column = NO_COLUMN };

	builder_init(&reader.builder, profile, input->options.totals_only);
	profile->missing_fields = MISSING_TIMES | MISSING_CPUS | MISSING_CONTEXTS;
	if (!proto_read_numbers(reader.file, reader.fields, NR_PPROF_FIELDS))
		return fail("the pprof profile is corrupt or truncated");
	if (read_repeated_field(&reader, PPROF_STRING, read_string, NULL) ||
	    read_repeated_field(&reader, PPROF_SAMPLE_TYPE, read_sample_type, NULL) ||
	    add_events(&reader) ||
	    read_repeated_field(&reader, PPROF_MAPPING, read_mapping, &reader.mappings) ||
	    read_repeated_field(&reader, PPROF_FUNCTION, read_function, &reader.functions) ||
	    read_repeated_field(&reader, PPROF_LOCATION, read_location, &reader.locations) ||
	    read_repeated_field(&reader, PPROF_SAMPLE, read_sample, NULL))
		return -1;
	profile->missing_fields |= (reader.has_threads ? 0 : MISSING_THREADS) |
				   (reader.mappings.count ? 0 : MISSING_OBJECTS) |
				   (reader.count_column == NO_COLUMN ? MISSING_COUNTS : 0);
	profile->start_date = reader.fields[PPROF_TIME];
	profile->end_time = reader.fields[PPROF_DURATION];
	if (reader.negative_count)
		profile_add_warning(profile, "negative values skipped: %llu",
				    reader.negative_count);
	return 0;
}

/*
 * Detects pprof, which has no magic number, by parsing its first fields. Text can parse as a few
 * fields, but contains no control bytes.
 */
static bool probe_pprof(struct cursor head)
{
	struct proto_field field;
	bool has_control_byte = false;
	size_t field_count = 0;

	for (; field_count < MAX_PROBED_FIELDS && proto_read_field(&head, &field); field_count++) {
		if (field.number >= NR_PPROF_FIELDS)
			return false;
		has_control_byte |=
			cursor_get_remaining(&field.bytes) && field.bytes.position[0] < '\t';
	}
	return has_control_byte && field_count > 2;
}

const struct format_reader pprof_format = {
	.name = "pprof",
	.probe = probe_pprof,
	.read = read_pprof,
};
