// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Readers for the stacks that bpftrace and bcc tools print. An entry has its frames, innermost
 * first, and ends with a total. A bpftrace entry is "@NAME[KEY,", frames, and ", KEY]: TOTAL". A
 * bcc entry is frames, "- COMM (PID)", and the total.
 */
#include "base/error.h"
#include "formats/profile_builder.h"
#include "formats/format.h"
#include "formats/line_reader.h"

#define MIN_ADDRESS_DIGITS 4

static const char stack_separator[] = "--";

struct thread_line {
	struct substring comm;
	u64 pid;
	bool has_role; /* the line starts with "waker:" or "target:" */
};

struct reader {
	struct profile_builder builder;
	struct line_reader lines;
	bool has_threads;
	bool is_indented;
	bool has_stacks[MAX_EVENTS]; /* by event: some entry has a frame that is not a key */

	/* The entry that is being read. */
	u64 first_line; /* line number at which it starts, or 0 between entries */
	u32 event_name; /* string id of the bpftrace map name, or 0 */
	ARRAY(u32) frames;
	size_t first_stack_depth; /* number of @frames that belong to the first stack key */
	ARRAY(u32) keys; /* frame ids for the map keys that are not stacks */
	u32 comm;
	u32 pid;
};

/* Strips Python's b'...' syntax, which bcc sometimes prints around a name. */
static struct substring strip_bytes_literal(struct substring text)
{
	if (substring_get_length(text) > strlen("b''") && substring_starts_with(text, "b'") &&
	    substring_ends_with(text, "'"))
		return (struct substring){ text.start + 2, text.end - 1 };
	return text;
}

static void strip_decimal_offset(struct substring *name)
{
	const char *plus = memrchr(name->start, '+', substring_get_length(*name));
	u64 offset;

	if (plus && plus > name->start &&
	    substring_parse_number((struct substring){ plus + 1, name->end }, 10, &offset))
		name->end = plus;
}

/*
 * Returns the function name in @line, without the leading address, the offset and the trailing
 * object that some output modes add.
 */
static struct substring get_frame_name(struct substring line)
{
	struct substring name = substring_trim(line), remaining = name,
			 token = substring_pop_token(&remaining), object;
	u64 address;

	if (substring_strip_bracketed(&remaining, &object) &&
	    (substring_starts_with(object, "/") || substring_starts_with(object, "[")))
		name.end = remaining.end;
	token.start += substring_starts_with(token, "0x") ? strlen("0x") : 0;
	if (name.end > token.end && substring_get_length(token) >= MIN_ADDRESS_DIGITS &&
	    substring_parse_number(token, 16, &address))
		name = substring_trim((struct substring){ token.end, name.end });
	substring_strip_offset(&name);
	strip_decimal_offset(&name);
	return strip_bytes_literal(name);
}

static void push_frame(struct reader *reader, struct substring name)
{
	*array_push(&reader->frames) = builder_intern_named_frame(&reader->builder, name.start,
								  substring_get_length(name));
	reader->first_line = reader->first_line ?: reader->lines.line_number;
}

static void reset_entry(struct reader *reader)
{
	reader->first_line = reader->frames.count = reader->keys.count = reader->first_stack_depth =
		0;
	reader->comm = reader->pid = 0;
}

/* Discards an incomplete entry, and counts its lines as skipped. */
static void discard_entry(struct reader *reader)
{
	for (u64 line_number = reader->first_line;
	     line_number && line_number < reader->lines.line_number; line_number++)
		line_reader_skip_line(&reader->lines, line_number);
	reset_entry(reader);
}

static bool is_kernel_stack_root(const struct profile *profile, u32 frame)
{
	static const char *const roots[] = { "entry_SYS",	  "asm_",	    "ret_from_fork",
					     "secondary_startup", "common_startup", "el0t_" };
	const char *name = profile_get_string(profile, profile->frames.items[frame].name);

	for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
		if (!strncmp(name, roots[i], strlen(roots[i])))
			return true;
	}
	return false;
}

/*
 * Returns the stack of the current entry, with its non-stack keys at the root. Kernel frames become
 * callees of user frames, regardless of the order of the two stack keys.
 */
static u32 intern_entry_stack(struct reader *reader)
{
	struct profile_builder *builder = &reader->builder;
	size_t count = reader->frames.count, split = reader->first_stack_depth;
	const u32 *frames = reader->frames.items;
	u32 stack = 0;

	array_for_each(key, &reader->keys)
		stack = builder_intern_stack(builder, stack, *key);
	if (!split || split == count || is_kernel_stack_root(builder->profile, frames[split - 1]) ||
	    !is_kernel_stack_root(builder->profile, frames[count - 1]))
		return builder_push_frames(builder, stack, frames, count);
	stack = builder_push_frames(builder, stack, frames, split);
	return builder_push_frames(builder, stack, frames + split, count - split);
}

static int finish_entry(struct reader *reader, u64 total)
{
	struct profile_builder *builder = &reader->builder;
	u32 name = reader->event_name ?:
			   strtab_intern(&builder->profile->strings, get_unit_name(UNIT_SAMPLES));
	struct sample sample = { .weight = total, .stack = intern_entry_stack(reader) };
	int event = builder_intern_event(builder, name, UNIT_SAMPLES);

	if (event < 0)
		return -1;
	sample.event = event;
	reader->has_stacks[event] |= reader->frames.count != 0;
	sample.thread = builder_intern_thread(
		builder, (struct thread){ reader->pid, reader->pid, reader->comm });
	builder_add_sample(builder, &sample);
	reset_entry(reader);
	return 0;
}

static void add_keys(struct reader *reader, struct substring keys)
{
	while (substring_get_length(keys)) {
		const char *comma = memchr(keys.start, ',', substring_get_length(keys));
		struct substring key =
			substring_trim((struct substring){ keys.start, comma ?: keys.end });

		if (substring_get_length(key))
			*array_push(&reader->keys) = builder_intern_named_frame(
				&reader->builder, key.start, substring_get_length(key));
		keys.start = comma ? comma + 1 : keys.end;
	}
}

/* Removes the suffix "]: TOTAL" from @line, and sets @total. Returns false if there is none. */
static bool strip_total(struct substring *line, u64 *total)
{
	const char *space = memrchr(line->start, ' ', substring_get_length(*line));

	if (!space || !substring_ends_with((struct substring){ line->start, space }, "]:") ||
	    !substring_parse_number((struct substring){ space + 1, line->end }, 10, total))
		return false;
	line->end = space - strlen("]:");
	return true;
}

/* Returns the "[" of a @line that starts with "@NAME[", or NULL. */
static const char *find_map_bracket(struct substring line)
{
	struct substring name = { line.start,
				  substring_starts_with(line, "@") ?
					  memchr(line.start, '[', substring_get_length(line)) :
					  NULL };

	return name.end && !substring_contains(name, ' ') && !substring_contains(name, ';') ?
		       name.end :
		       NULL;
}

/*
 * Skips @line, which is not part of an entry. Lines before the first entry, such as the tool's
 * banner, are not counted as invalid, nor are comments and exit messages.
 */
static void skip_non_entry_line(struct reader *reader, struct substring line)
{
	discard_entry(reader);
	if (reader->builder.profile->events.count && !substring_starts_with(line, "Detaching") &&
	    !substring_starts_with(line, "^C") && *line.start != '#')
		line_reader_skip_line(&reader->lines, reader->lines.line_number);
}

static int read_bpftrace_line(void *context, struct substring line)
{
	struct reader *reader = context;
	const char *bracket = find_map_bracket(line);
	bool has_total, is_frame;
	u64 total;

	if (!substring_get_length(line))
		return 0;
	if (bracket) {
		discard_entry(reader);
		reader->first_line = reader->lines.line_number;
		reader->event_name =
			substring_intern(&reader->builder.profile->strings,
					 (struct substring){ line.start + 1, bracket });
		line.start = bracket + 1;
	}
	has_total = strip_total(&line, &total);
	is_frame = !has_total && !bracket && *line.start != ',';
	if (!reader->first_line || (is_frame && reader->is_indented && !is_blank(*line.start))) {
		skip_non_entry_line(reader, line);
	} else if (is_frame) {
		push_frame(reader, get_frame_name(line));
	} else {
		reader->first_stack_depth = reader->first_stack_depth ?: reader->frames.count;
		add_keys(reader, line);
		return has_total ? finish_entry(reader, total) : 0;
	}
	return 0;
}

/*
 * Parses @line into @thread, and returns false if it names no thread. It is "- COMM (PID)" from
 * profile, "COMM [PID]" from stackcount, "target: COMM PID" or "waker: COMM PID" from offwaketime,
 * or either of the last two without the PID from wakeuptime.
 */
static bool parse_thread_line(struct substring line, struct thread_line *thread)
{
	const char *space = memrchr(line.start, ' ', substring_get_length(line));
	struct substring remaining = line, prefix = substring_pop_token(&remaining), id;
	bool has_pid, has_role;

	if (!space)
		return false;
	has_role = substring_equals(prefix, "waker:") || substring_equals(prefix, "target:");
	*thread = (struct thread_line){ .has_role = has_role };
	id = (struct substring){ space + 1, line.end };
	if (substring_get_length(id) > 2 && (*id.start == '(' || *id.start == '['))
		id = (struct substring){ id.start + 1, id.end - 1 };
	has_pid = substring_parse_number(id, 10, &thread->pid);
	if (!has_role && (!has_pid || (space[1] != '[' && !substring_equals(prefix, "-"))))
		return false;
	thread->comm =
		(struct substring){ !has_role && space[1] == '[' ? line.start : remaining.start,
				    has_pid ? space : line.end };
	thread->comm = strip_bytes_literal(substring_trim(thread->comm));
	return true;
}

/*
 * Sets the entry's thread. A waker or target that precedes the first frame is added as a frame
 * instead.
 */
static void add_thread_line(struct reader *reader, const struct thread_line *thread)
{
	if (thread->has_role && !reader->first_line) {
		push_frame(reader, thread->comm);
		return;
	}
	reader->comm = substring_intern(&reader->builder.profile->strings, thread->comm);
	reader->pid = thread->pid;
	reader->first_line = reader->first_line ?: reader->lines.line_number;
	reader->has_threads = true;
}

static bool is_stack_separator(struct substring text)
{
	return substring_starts_with(text, "-") && substring_ends_with(text, "-");
}

static bool is_bcc_banner(struct substring line)
{
	return substring_starts_with(line, "Sampling at ") ||
	       substring_starts_with(line, "Sampling every ") ||
	       substring_starts_with(line, "Tracing ");
}

static bool is_bcc_message(struct substring line)
{
	return is_bcc_banner(line) || substring_starts_with(line, "^C") ||
	       substring_starts_with(line, "Detaching") || substring_starts_with(line, "WARNING: ");
}

static int read_bcc_line(void *context, struct substring line)
{
	struct reader *reader = context;
	struct substring text = substring_trim(line);
	struct thread_line thread;
	u64 total;

	if (!substring_get_length(line))
		return 0;
	if (reader->is_indented ? !is_blank(*line.start) :
				  is_bcc_message(line) || *line.start == '#')
		skip_non_entry_line(reader, line);
	else if (substring_parse_number(text, 10, &total))
		return finish_entry(reader, total);
	else if (is_stack_separator(text))
		push_frame(reader, (struct substring){ stack_separator,
						       stack_separator + strlen(stack_separator) });
	else if (parse_thread_line(text, &thread))
		add_thread_line(reader, &thread);
	else
		push_frame(reader, get_frame_name(text));
	return 0;
}

/*
 * Returns whether any line of @head is indented. Pasting into a web page or a chat removes all
 * indentation.
 */
static bool has_indented_line(struct cursor head)
{
	struct substring line;

	while (read_head_line(&head, &line)) {
		if (substring_get_length(line) && is_blank(*line.start))
			return true;
	}
	return false;
}

/*
 * Moves the events of maps without stacks, such as @start[tid], to the end, because the first event
 * is the default.
 */
static void reorder_events(const struct reader *reader)
{
	struct profile *profile = reader->builder.profile;
	struct event events[MAX_EVENTS];
	u8 indexes[MAX_EVENTS] = {};
	size_t count = 0;

	for (int with_stacks = 1; with_stacks >= 0; with_stacks--) {
		for (size_t i = 0; i < profile->events.count; i++) {
			if (reader->has_stacks[i] != with_stacks)
				continue;
			indexes[i] = count;
			events[count++] = profile->events.items[i];
		}
	}
	for (size_t i = 0; i < count; i++)
		profile->events.items[i] = events[i];
	array_for_each(sample, &profile->samples)
		sample->event = indexes[sample->event];
}

static void reader_deinit(struct reader *reader)
{
	array_deinit(&reader->keys);
	array_deinit(&reader->frames);
	builder_deinit(&reader->builder);
}

static int read_stacks(struct input *input, struct profile *profile, const char *expected,
		       int (*read_line)(void *context, struct substring line))
{
	struct reader reader __cleanup(reader_deinit) = {
		.lines.expected = expected, .is_indented = has_indented_line(input_peek(input, 1))
	};

	builder_init(&reader.builder, profile, input->options.totals_only);
	if (line_reader_run(&reader.lines, input, read_line, &reader))
		return -1;
	discard_entry(&reader);
	reorder_events(&reader);
	profile->missing_fields = (reader.has_threads ? 0 : MISSING_THREADS) | MISSING_TIMES |
				  MISSING_CPUS | MISSING_CONTEXTS | MISSING_OBJECTS |
				  MISSING_COUNTS;
	/* Allow any number of skipped lines: the output often has other maps and messages. */
	return line_reader_report_skipped(&reader.lines, profile,
					  profile->events.count ? UINT64_MAX : 0);
}

static int read_bpftrace(struct input *input, struct profile *profile)
{
	return read_stacks(input, profile, "part of a complete bpftrace map entry",
			   read_bpftrace_line);
}

static int read_bcc(struct input *input, struct profile *profile)
{
	return read_stacks(input, profile, "part of a complete bcc stack", read_bcc_line);
}

/* Returns whether @head contains a complete entry of a bpftrace map. */
static bool probe_bpftrace(struct cursor head)
{
	bool is_in_entry = false;
	struct substring line;
	u64 total;

	while (read_head_line(&head, &line)) {
		is_in_entry |= !!find_map_bracket(line);
		if (is_in_entry && strip_total(&line, &total))
			return true;
	}
	return false;
}

static bool is_bcc_frame(struct substring line)
{
	return substring_is_frame_name(get_frame_name(line), 1);
}

/*
 * Returns whether @line has the form "MODULE`FUNCTION". DTrace's output otherwise looks like bcc's.
 * MSVC's names also contain a backtick, but paired with an apostrophe.
 */
static bool is_dtrace_frame(struct substring line)
{
	line = substring_trim(line);
	return substring_contains(line, '`') && !substring_contains(line, ' ') &&
	       !substring_contains(line, '\'');
}

/*
 * Returns whether @head is bcc output: entries (frame lines followed by a total) make up most of
 * its lines, or follow a tool's banner. Unindented text must have a banner or a thread line.
 */
static bool probe_bcc(struct cursor head)
{
	size_t entry_line_count = 0, line_count = 0, frame_count = 0, other_count = 0;
	bool has_banner = false, has_thread = false, is_indented = has_indented_line(head);
	struct thread_line thread;
	struct substring line, next;
	u64 total;

	while (read_head_line(&head, &line)) {
		struct cursor remaining = head;

		if (!substring_get_length(line) || *line.start == '#')
			continue;
		if (is_dtrace_frame(line))
			return false;
		line_count++;
		if (is_bcc_message(line) || (is_indented && !is_blank(*line.start))) {
			has_banner |= is_bcc_banner(line);
			frame_count = other_count = 0;
		} else if (substring_parse_number(substring_trim(line), 10, &total)) {
			if (frame_count > other_count &&
			    (!read_head_line(&remaining, &next) || !substring_get_length(next) ||
			     has_banner || has_thread))
				entry_line_count += frame_count + other_count + 1;
			frame_count = other_count = 0;
		} else if (parse_thread_line(substring_trim(line), &thread)) {
			has_thread = true;
			frame_count++;
		} else if (is_bcc_frame(line)) {
			frame_count++;
		} else if (!is_stack_separator(substring_trim(line))) {
			other_count++;
		}
	}
	if (has_banner)
		return entry_line_count;
	return (is_indented || has_thread) && entry_line_count * 2 > line_count;
}

const struct format_reader bpftrace_format = {
	.name = "bpftrace listing",
	.probe = probe_bpftrace,
	.read = read_bpftrace,
	.is_text = true,
};

const struct format_reader bcc_format = {
	.name = "bcc listing",
	.probe = probe_bcc,
	.read = read_bcc,
	.is_text = true,
};
