// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Reader for perf script text. Each sample is a header line followed by its frames, innermost
 * first.
 */
#include "base/error.h"
#include "formats/profile_builder.h"
#include "formats/format.h"
#include "formats/text/script_line.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define NO_FRAME UINT32_MAX
#define MIN_KERNEL_ADDRESS 0xffff800000000000ULL

/* A parsed frame line. Lines repeat often, so each distinct line is parsed only once. */
struct frame_line {
	u64 address;
	u32 frame; /* frame id, or NO_FRAME if the line is not a frame */
	bool has_object;
};

/*
 * The stack that a sample's frame lines produce. The text is not stored: it is identified by a
 * 128-bit hash, for which collisions are negligible.
 */
struct cached_stack {
	XXH128_hash_t hash;
	u32 stack;
	u32 nr_lines;
};

struct reader {
	struct profile_builder builder;
	struct input *input;
	ARRAY(struct cached_stack) cached_stacks;
	struct hash_index stack_cache_index;
	struct cached_stack pending_stack; /* cache entry to add for @sample, if nr_lines is set */
	struct line_reader lines;
	struct strtab line_texts;
	ARRAY(struct frame_line) parsed_lines; /* by string id in @line_texts */
	struct strtab paths;
	ARRAY(u32) objects; /* object ids, by string id in @paths */
	size_t margin_length;
	bool has_minimal_headers; /* headers have only a thread name, or are absent */

	struct sample sample;
	bool is_sample_open; /* @sample is being read */
	bool is_header_indented; /* perf indents the header if no frame lines follow */
	u32 header_frame_line; /* line id of the frame in the header, or 0 */
	ARRAY(u32) frame_lines; /* line ids of @sample's frames, innermost first */
	bool is_after_frame; /* a srcline may follow */
	bool is_after_blank_line;
	bool has_indentation;
	bool has_ambiguous_number; /* some header has a lone TID that may be a period */
	u32 present_fields; /* enum missing_field bits of the fields that some line has */
	u64 valid_line_count;
	u64 lost_count;
};

static u32 intern_object(struct reader *reader, const struct script_frame *parsed)
{
	bool is_unknown = !substring_get_length(parsed->object) ||
			  substring_equals(parsed->object, UNKNOWN_NAME);
	u32 id;

	if (is_unknown && parsed->address >= MIN_KERNEL_ADDRESS && parsed->address != UINT64_MAX)
		return builder_intern_object(&reader->builder, UNKNOWN_NAME, "", OBJECT_KERNEL);
	id = substring_intern(&reader->paths, parsed->object);
	while (reader->objects.count <= id) {
		const char *path = strtab_get_text(&reader->paths, reader->objects.count);
		u32 object = builder_intern_object(&reader->builder, path, "",
						   classify_object_path(path));

		*array_push(&reader->objects) = object;
	}
	return reader->objects.items[id];
}

/*
 * Parses a @symbol of the form "@object_name+0xSTART" into @start, and returns false for any other.
 * kflame script, like the other views, names a function without a symbol that way.
 */
static bool parse_function_start(struct substring symbol, const char *object_name, u64 *start)
{
	const char *end = symbol.end;
	u64 offset = substring_strip_offset(&symbol);

	if (symbol.end == end || !substring_equals(symbol, object_name))
		return false;
	*start = offset;
	return true;
}

static struct frame_line parse_frame(struct reader *reader, struct substring line)
{
	struct profile *profile = reader->builder.profile;
	struct script_frame parsed;
	struct frame frame = {};
	const char *object_name;

	if (!script_parse_frame(line, &parsed) || substring_contains(line, '\0'))
		return (struct frame_line){ .frame = NO_FRAME };
	if (substring_equals(parsed.symbol, TRUNCATED_NAME))
		return (struct frame_line){ UINT64_MAX,
					    builder_intern_truncation_frame(&reader->builder,
									    TRUNCATED_UNSPECIFIED),
					    true };
	if (substring_equals(parsed.object, "inlined"))
		parsed.object.end = parsed.object.start;
	if (substring_get_length(parsed.object))
		reader->present_fields |= MISSING_OBJECTS;
	frame.object = intern_object(reader, &parsed);
	frame.offset = parsed.address;
	frame.start = parsed.address - parsed.offset;
	object_name = profile_get_object_name(profile, &profile->objects.items[frame.object]);
	if (!substring_equals(parsed.symbol, UNKNOWN_NAME) &&
	    !parse_function_start(parsed.symbol, object_name, &frame.start))
		frame.name = substring_intern(&profile->strings, parsed.symbol);
	if (substring_equals(parsed.symbol, UNKNOWN_NAME) && !strcmp(object_name, UNKNOWN_NAME))
		frame.start = 0;
	return (struct frame_line){ parsed.address, builder_intern_frame(&reader->builder, frame),
				    substring_get_length(parsed.object) };
}

/* Returns the line id of @line, its index in @parsed_lines, or 0 if it is not a frame. */
static u32 intern_frame_line(struct reader *reader, struct substring line)
{
	u32 id = substring_intern(&reader->line_texts, line);

	if (unlikely(id == reader->parsed_lines.count)) {
		struct frame_line parsed_line = parse_frame(reader, line);

		*array_push(&reader->parsed_lines) = parsed_line;
	}
	return reader->parsed_lines.items[id].frame == NO_FRAME ? 0 : id;
}

/*
 * Gives @callee the object of @caller. perf prints no object for an inlined function, but its
 * caller has the same address.
 */
static void inherit_object(struct reader *reader, struct frame_line *callee,
			   const struct frame_line *caller)
{
	const struct frame *frames = reader->builder.profile->frames.items;
	struct frame frame = frames[callee->frame];

	frame.object = frames[caller->frame].object;
	callee->frame = builder_intern_frame(&reader->builder, frame);
	callee->has_object = true;
}

static void close_sample(struct reader *reader)
{
	const struct profile *profile = reader->builder.profile;
	struct sample *sample = &reader->sample;
	struct frame_line *caller = NULL;
	bool is_new_stack;

	if (!reader->is_sample_open)
		return;
	is_new_stack = reader->pending_stack.nr_lines &&
		       reader->pending_stack.nr_lines == reader->frame_lines.count;
	if (!reader->frame_lines.count && reader->header_frame_line)
		*array_push(&reader->frame_lines) = reader->header_frame_line;
	while (reader->frame_lines.count) {
		struct frame_line *line =
			&reader->parsed_lines
				 .items[reader->frame_lines.items[--reader->frame_lines.count]];

		if (unlikely(!line->has_object) && caller && caller->has_object &&
		    caller->address == line->address)
			inherit_object(reader, line, caller);
		sample->stack = builder_intern_stack(&reader->builder, sample->stack, line->frame);
		caller = line;
	}
	if (is_new_stack) {
		reader->pending_stack.stack = sample->stack;
		hash_index_add(&reader->stack_cache_index, reader->pending_stack.hash.low64,
			       reader->cached_stacks.count);
		*array_push(&reader->cached_stacks) = reader->pending_stack;
	}
	reader->pending_stack.nr_lines = 0;
	if (sample->stack &&
	    profile->objects.items[profile->frames.items[profile->stacks.items[sample->stack].frame]
					   .object]
			    .kind == OBJECT_KERNEL)
		sample->context = CONTEXT_KERNEL;
	builder_add_sample(&reader->builder, sample);
	reader->is_sample_open = false;
}

static bool cached_stack_equals(const void *data, u32 id)
{
	const struct reader *reader = data;

	return XXH128_isEqual(reader->cached_stacks.items[id].hash, reader->pending_stack.hash);
}

/*
 * Looks up the frame lines that follow in the stack cache, if they are all buffered. On a hit,
 * skips them and closes the sample with the cached stack. Most samples repeat an earlier sample's
 * frames.
 */
static void apply_cached_stack(struct reader *reader)
{
	struct cursor buffered = input_peek(reader->input, 0);
	const u8 *frames_end = buffered.position, *next;
	u32 line_count = 0, id;

	for (; frames_end < buffered.end && *frames_end == '\t' &&
	       (next = memchr(frames_end, '\n', buffered.end - frames_end));
	     line_count++)
		frames_end = next + 1;
	for (next = frames_end; next < buffered.end && (*next == '\r' || *next == '\n');)
		next++;
	if (!line_count || next == frames_end || next == buffered.end || is_blank((char)*next))
		return;
	reader->pending_stack = (struct cached_stack){
		XXH3_128bits(buffered.position, frames_end - buffered.position), 0, line_count
	};
	id = hash_index_find(&reader->stack_cache_index, reader->pending_stack.hash.low64,
			     cached_stack_equals, reader);
	if (id == HASH_INDEX_NOT_FOUND)
		return;
	input_skip(reader->input, frames_end - buffered.position);
	reader->lines.line_number += line_count;
	reader->valid_line_count += line_count;
	reader->sample.stack = reader->cached_stacks.items[id].stack;
	reader->header_frame_line = 0;
	close_sample(reader);
}

static int intern_event(struct reader *reader, const struct script_header *header)
{
	struct profile *profile = reader->builder.profile;
	u32 name;

	/* Most samples have the same event as the previous one. */
	if (profile->events.count &&
	    substring_equals(header->event,
			     profile_get_event_name(profile, reader->sample.event)) &&
	    header->has_period ==
		    (profile->events.items[reader->sample.event].unit != UNIT_SAMPLES))
		return reader->sample.event;
	name = substring_intern(&profile->strings, header->event);
	if (!name)
		name = strtab_intern(
			&profile->strings,
			get_unit_name(header->has_period ? UNIT_EVENTS : UNIT_SAMPLES));
	return builder_intern_event(&reader->builder, name,
				    header->has_period ?
					    get_event_unit(profile_get_string(profile, name)) :
					    UNIT_SAMPLES);
}

static void parse_sideband_record(struct reader *reader, struct substring payload)
{
	u64 lost_count;

	if (substring_equals(substring_pop_token(&payload), SIDEBAND_RECORD_PREFIX "LOST") &&
	    substring_equals(substring_pop_token(&payload), "lost") &&
	    substring_parse_number(substring_pop_token(&payload), 10, &lost_count))
		reader->lost_count += lost_count;
}

static int open_sample(struct reader *reader, const struct script_header *header,
		       bool is_header_indented)
{
	struct profile_builder *builder = &reader->builder;
	struct substring payload = substring_trim(header->payload);
	int event;

	close_sample(reader);
	reader->valid_line_count++;
	if (substring_starts_with(payload, SIDEBAND_RECORD_PREFIX)) {
		parse_sideband_record(reader, payload);
		return 0;
	}
	event = intern_event(reader, header);
	if (event < 0)
		return -1;
	reader->sample = (struct sample){
		.time = header->time,
		.weight = header->has_period ? header->period : 1,
		.thread = builder_intern_thread(
			builder, (struct thread){ header->pid, header->tid,
						  substring_intern(&builder->profile->strings,
								   header->comm) }),
		.cpu = header->has_cpu ? header->cpu : 0,
		.event = event,
	};
	reader->present_fields |=
		(header->has_thread || substring_get_length(header->comm) ? MISSING_THREADS : 0) |
		(header->has_time ? MISSING_TIMES : 0) | (header->has_cpu ? MISSING_CPUS : 0);
	reader->has_ambiguous_number |= header->has_thread && header->pid == header->tid &&
					!substring_get_length(header->comm) && !header->has_period;
	reader->header_frame_line =
		script_payload_is_frame(header->payload) ? intern_frame_line(reader, payload) : 0;
	reader->is_after_frame = reader->header_frame_line;
	reader->is_header_indented = is_header_indented;
	reader->is_sample_open = true;
	return 0;
}

/* Adds the frame line @id to the sample, and opens one if needed: -F ip,sym prints no headers. */
static int add_frame(struct reader *reader, u32 id)
{
	static const char no_text[] = "";
	static const struct script_header empty_header = { { no_text, no_text },
							   { no_text, no_text },
							   { no_text, no_text } };

	if (unlikely(!reader->is_sample_open) && open_sample(reader, &empty_header, false))
		return -1;
	*array_push(&reader->frame_lines) = id;
	reader->is_after_frame = true;
	reader->valid_line_count++;
	return 0;
}

/*
 * Returns whether @line, which has no timestamp and does not start with a tab, is a frame. Editors,
 * email and web pages change or remove indentation, and a thread name such as "dd" is hexadecimal
 * too.
 */
static bool is_reindented_frame(const struct reader *reader, struct substring line,
				const struct script_header *header)
{
	struct script_frame frame;
	u64 number;

	if (is_blank(*line.start) && reader->is_sample_open && !reader->is_header_indented)
		return true;
	if (!reader->is_sample_open || reader->header_frame_line ||
	    !script_parse_frame(line, &frame))
		return false;
	if (substring_get_length(header->comm) && script_payload_is_frame(header->payload))
		return false;
	if (script_frame_has_path(&frame))
		return true;
	if (substring_get_length(header->event))
		return false;
	if (reader->present_fields & MISSING_TIMES)
		return !substring_get_length(frame.symbol) ||
		       !substring_parse_number(substring_pop_token(&frame.symbol), 10, &number);
	return !reader->is_after_blank_line && !reader->is_header_indented &&
	       (!header->has_thread || !substring_get_length(frame.symbol));
}

static int read_line_without_tab(struct reader *reader, struct substring line)
{
	bool is_indented = is_blank(*line.start), is_after_frame = reader->is_after_frame;
	struct script_header header;
	bool is_definite_header = script_parse_header(line, &header),
	     is_text = !substring_contains(line, '\0');
	u32 id = 0;

	reader->is_after_frame = false;
	if (header.has_time && is_text)
		return open_sample(reader, &header, is_indented);
	if (*line.start == '#' || substring_starts_with(line, SIDEBAND_RECORD_PREFIX))
		return 0;
	if (is_reindented_frame(reader, line, &header))
		id = intern_frame_line(reader, line);
	if (id)
		return add_frame(reader, id);
	if (is_after_frame && script_is_source_line(line) && !is_definite_header)
		return 0;
	if (!(reader->present_fields & MISSING_TIMES) && is_text &&
	    (is_definite_header || header.has_thread || reader->has_minimal_headers))
		return open_sample(reader, &header, is_indented);
	line_reader_skip_line(&reader->lines, reader->lines.line_number);
	if (!is_indented)
		close_sample(reader);
	return 0;
}

static int read_line(void *context, struct substring line)
{
	struct reader *reader = context;
	u32 id;

	line = script_strip_margin(line, reader->margin_length);
	if (line.start == line.end) {
		/* A blank line ends a sample only if there are no headers to do so. */
		if (reader->has_minimal_headers && !(reader->present_fields & MISSING_THREADS))
			close_sample(reader);
		reader->is_after_blank_line = true;
		return 0;
	}
	reader->has_indentation |= is_blank(*line.start);
	if (*line.start != '\t') {
		if (read_line_without_tab(reader, line))
			return -1;
		reader->is_after_blank_line = false;
		if (reader->is_sample_open && !reader->frame_lines.count && !reader->margin_length)
			apply_cached_stack(reader);
		return 0;
	}
	id = intern_frame_line(reader, line);
	/* Frames after an invalid header belong to no sample, and are skipped. */
	if (likely(id && (reader->is_sample_open || reader->has_minimal_headers)))
		return add_frame(reader, id);
	line_reader_skip_line(&reader->lines, reader->lines.line_number);
	return 0;
}

static void reader_deinit(struct reader *reader)
{
	hash_index_deinit(&reader->stack_cache_index);
	array_deinit(&reader->cached_stacks);
	array_deinit(&reader->frame_lines);
	array_deinit(&reader->objects);
	strtab_deinit(&reader->paths);
	array_deinit(&reader->parsed_lines);
	strtab_deinit(&reader->line_texts);
	builder_deinit(&reader->builder);
}

/* Returns whether the headers in @head are absent or have only a thread name. */
static bool detect_minimal_headers(struct cursor head, size_t margin_length)
{
	bool is_below_header = false;
	struct script_header header;
	struct script_frame frame;
	struct substring line;

	while (read_head_line(&head, &line)) {
		bool has_fields;

		line = script_strip_margin(line, margin_length);
		if (!substring_get_length(line) || *line.start == '#' || *line.start == '\t')
			continue;
		has_fields = script_parse_header(line, &header) || header.has_thread;
		if (is_below_header && !header.has_time && script_parse_frame(line, &frame) &&
		    script_frame_has_path(&frame))
			continue;
		if (has_fields)
			return false;
		is_below_header = true;
	}
	return true;
}

/*
 * Warns if a header's only number may be a period or a thread ID. With no other field before the
 * event, only the column width distinguishes them.
 */
static void warn_ambiguous_number(const struct reader *reader)
{
	if (reader->has_ambiguous_number && !reader->has_indentation &&
	    !(reader->present_fields & (MISSING_TIMES | MISSING_CPUS)))
		profile_add_warning(
			reader->builder.profile,
			"without indentation, the number that starts a sample may be a period: it is read as a thread ID, and each sample has weight 1");
}

static int read_script(struct input *input, struct profile *profile)
{
	size_t margin_length = script_find_margin(input_peek(input, 1));
	struct reader reader __cleanup(reader_deinit) = {
		.lines.expected = "a sample or a frame of perf script",
		.input = input,
		.margin_length = margin_length,
		.has_minimal_headers = detect_minimal_headers(input_peek(input, 1), margin_length),
	};

	builder_init(&reader.builder, profile, input->options.totals_only);
	hash_index_init(&reader.stack_cache_index);
	strtab_init(&reader.line_texts);
	strtab_init(&reader.paths);
	*array_push(&reader.parsed_lines) = (struct frame_line){ .frame = NO_FRAME };
	if (line_reader_run(&reader.lines, input, read_line, &reader))
		return -1;
	close_sample(&reader);
	profile->missing_fields =
		(MISSING_THREADS | MISSING_TIMES | MISSING_CPUS | MISSING_OBJECTS) &
		~reader.present_fields;
	if (line_reader_report_skipped(&reader.lines, profile, reader.valid_line_count))
		return -1;
	if (!profile->events.count)
		return fail("it contains no samples");
	warn_ambiguous_number(&reader);
	profile->events.items[0].nr_lost = reader.lost_count;
	return 0;
}

const struct format_reader script_format = {
	.name = "perf script text",
	.probe = script_probe,
	.read = read_script,
	.is_text = true,
};
