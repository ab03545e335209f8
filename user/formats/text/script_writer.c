// SPDX-License-Identifier: GPL-2.0-or-later
/* Writer for perf script text. */
#include "formats/text/script_writer.h"

#include "base/error.h"
#include "base/text.h"
#include "formats/profile_builder.h"
#include "formats/text/tracepoint_fields.h"
#include "profile/source_lines.h"

struct writer {
	FILE *out;
	const struct profile *profile;
	const struct script_options *options;
	char **strings; /* escaped strings by id; NULL until first used */
	char **frames; /* formatted frames by id; NULL until first used */
	struct field_printer fields;
	struct strtab reported_mappings; /* (pid, object) keys already written as MMAP2 lines */
	u64 *object_ends; /* by object: highest frame offset plus 1 */
};

static bool has_field(const struct writer *writer, enum script_field field)
{
	return writer->options->fields & FIELD_BIT(field);
}

static const char *get_escaped_string(struct writer *writer, u32 id)
{
	if (!writer->strings[id])
		writer->strings[id] =
			text_escape_unprintable(profile_get_string(writer->profile, id));
	return writer->strings[id];
}

/* Returns the path to print for @object. Scripts expect perf's name for the kernel. */
static const char *get_object_path(struct writer *writer, const struct object *object)
{
	const char *path = get_escaped_string(writer, object->path);

	if (object->kind == OBJECT_TRUNCATED)
		return TRUNCATED_NAME;
	if (object->kind == OBJECT_KERNEL && (!path[0] || !strcmp(path, KERNEL_OBJECT)))
		return PERF_KERNEL_OBJECT;
	return path[0] ? path : UNKNOWN_NAME;
}

static char *format_frame(struct writer *writer, const struct frame *frame)
{
	const struct profile *profile = writer->profile;
	struct frame_name buffer;
	__cleanup_free char *name =
		text_escape_unprintable(profile_get_frame_name(profile, frame, &buffer));
	char *text = xasprintf("%16llx", frame->offset);
	bool is_code = strcmp(name, UNKNOWN_NAME) && strcmp(name, TRUNCATED_NAME);

	if (has_field(writer, FIELD_SYM))
		text_append(&text, " %s", name);
	if (has_field(writer, FIELD_SYM) && has_field(writer, FIELD_SYMOFF) && is_code)
		text_append(&text, "+0x%llx", frame->offset - frame->start);
	if (has_field(writer, FIELD_DSO))
		text_append(
			&text, " (%s)",
			frame->inlined ?
				"inlined" :
				get_object_path(writer, &profile->objects.items[frame->object]));
	if (has_field(writer, FIELD_SRCLINE)) {
		__cleanup_free char *location = sources_format_location(profile, frame);
		__cleanup_free char *line = text_escape_unprintable(location);

		text_append(&text, "\n  %s", line);
	}
	text_append(&text, "\n");
	return text;
}

static void write_frame(struct writer *writer, char prefix, u32 id)
{
	if (!writer->frames[id])
		writer->frames[id] = format_frame(writer, &writer->profile->frames.items[id]);
	putc_unlocked(prefix, writer->out);
	fputs_unlocked(writer->frames[id], writer->out);
}

static void write_thread_and_time(struct writer *writer, const struct sample *sample)
{
	const struct thread *thread = &writer->profile->threads.items[sample->thread];
	bool nanoseconds = writer->options->nanoseconds;
	FILE *out = writer->out;

	if (has_field(writer, FIELD_COMM))
		fprintf(out, "%*s ", writer->options->leaf_only ? 16 : 0,
			thread->comm ? get_escaped_string(writer, thread->comm) : UNKNOWN_NAME);
	if (has_field(writer, FIELD_PID) && has_field(writer, FIELD_TID))
		fprintf(out, "%5d/%-5d ", (s32)thread->pid, (s32)thread->tid);
	else if (has_field(writer, FIELD_PID) || has_field(writer, FIELD_TID))
		fprintf(out, "%5d ",
			(s32)(has_field(writer, FIELD_PID) ? thread->pid : thread->tid));
	if (has_field(writer, FIELD_CPU) && !(writer->profile->missing_fields & MISSING_CPUS))
		fprintf(out, "[%03u] ", sample->cpu);
	if (has_field(writer, FIELD_TIME))
		fprintf(out, "%5llu.%0*llu: ", sample->time / NSEC_PER_SEC, nanoseconds ? 9 : 6,
			sample->time % NSEC_PER_SEC / (nanoseconds ? 1 : 1000));
}

/*
 * Writes a PERF_RECORD_MMAP2 line for each object in the stack of @sample that is new to its
 * process. Frame addresses are file offsets, so each file is reported as mapped at 0.
 */
static void write_mappings(struct writer *writer, const struct sample *sample)
{
	const struct profile *profile = writer->profile;
	const struct thread *thread = &profile->threads.items[sample->thread];

	for (u32 stack = sample->stack; stack; stack = profile->stacks.items[stack].parent) {
		u32 key[] = { thread->pid,
			      profile->frames.items[profile->stacks.items[stack].frame].object };
		const struct object *object = &profile->objects.items[key[1]];
		size_t reported_count = writer->reported_mappings.entries.count;

		if (object->kind == OBJECT_TRUNCATED || !object->path ||
		    strtab_intern_n(&writer->reported_mappings, (const char *)key, sizeof(key)) <
			    reported_count)
			continue;
		write_thread_and_time(writer, sample);
		fprintf(writer->out, "PERF_RECORD_MMAP2 %d/%d: [0(%#llx) @ 0 <%s>]: r-xp %s\n",
			(s32)thread->pid, (s32)thread->tid, writer->object_ends[key[1]],
			get_escaped_string(writer, object->build_id),
			get_object_path(writer, object));
	}
}

static void write_sample(struct writer *writer, const struct sample *sample)
{
	const struct script_options *options = writer->options;
	const struct profile *profile = writer->profile;
	u32 stack = has_field(writer, FIELD_IP) ? sample->stack : 0;

	if (options->mappings)
		write_mappings(writer, sample);
	write_thread_and_time(writer, sample);
	if (has_field(writer, FIELD_PERIOD))
		fprintf(writer->out, "%10llu ", sample->weight);
	if (has_field(writer, FIELD_EVENT))
		fprintf(writer->out, "%s: ",
			get_escaped_string(writer, profile->events.items[sample->event].name));
	if (has_field(writer, FIELD_TRACE) && sample->fields) {
		__cleanup_free char *text =
			text_escape_unprintable(field_printer_get_next(&writer->fields, sample));

		fputs_unlocked(text, writer->out);
	}
	if (options->leaf_only && stack) {
		write_frame(writer, ' ', profile->stacks.items[stack].frame);
		return;
	}
	putc_unlocked('\n', writer->out);
	for (u64 depth = 0; stack && (depth < options->max_stack || !options->max_stack); depth++) {
		write_frame(writer, '\t', profile->stacks.items[stack].frame);
		stack = profile->stacks.items[stack].parent;
	}
	if (has_field(writer, FIELD_IP) && !options->leaf_only)
		putc_unlocked('\n', writer->out);
}

static void write_header(struct writer *writer)
{
	fputs("# ========\n", writer->out);
	array_for_each(entry, &writer->profile->metadata)
		fprintf(writer->out, "# %s : %s\n", get_escaped_string(writer, entry->key),
			get_escaped_string(writer, entry->value));
	fputs("# ========\n#\n", writer->out);
}

static void free_strings(char **texts, size_t count)
{
	while (count--)
		free(texts[count]);
	free(texts);
}

/* Fails if @options explicitly select a field that would be printed as a false 0, or omitted. */
static int check_named_fields(const struct profile *profile, const struct script_options *options)
{
	u32 named = options->named_fields | (options->nanoseconds ? FIELD_BIT(FIELD_TIME) : 0);
	u32 required = 0;

	named &= options->fields;
	if (named & (FIELD_BIT(FIELD_PID) | FIELD_BIT(FIELD_TID)))
		required |= MISSING_THREADS;
	if (named & FIELD_BIT(FIELD_TIME))
		required |= MISSING_TIMES;
	if (named & FIELD_BIT(FIELD_CPU))
		required |= MISSING_CPUS;
	if (profile_require_fields(profile, required))
		return fail("cannot print the selected fields: %s", error_get_message());
	return 0;
}

int script_write(FILE *out, const struct selection *selection, const struct script_options *options)
{
	const struct profile *profile = &selection->profile;
	__cleanup_free size_t *order = selection_sort_by_time(selection);
	__cleanup_free u64 *object_ends = XCNEWVEC(u64, profile->objects.count);
	struct writer writer = {
		.out = out, .profile = profile, .options = options, .object_ends = object_ends
	};

	if (check_named_fields(profile, options))
		return -1;
	if (profile->events.items[0].decimals)
		return fail("the weights have fractions, but perf script periods must be integers");
	if (has_field(&writer, FIELD_TRACE) &&
	    field_printer_format_all(&writer.fields, profile, order)) {
		field_printer_deinit(&writer.fields);
		return -1;
	}
	writer.strings = XCNEWVEC(char *, profile->strings.entries.count);
	writer.frames = XCNEWVEC(char *, profile->frames.count);
	strtab_init(&writer.reported_mappings);
	array_for_each(frame, &profile->frames)
		object_ends[frame->object] = MAX(object_ends[frame->object], frame->offset + 1);
	if (options->header)
		write_header(&writer);
	for (size_t i = 0; i < profile->samples.count; i++)
		write_sample(&writer, &profile->samples.items[order[i]]);
	strtab_deinit(&writer.reported_mappings);
	field_printer_deinit(&writer.fields);
	free_strings(writer.frames, profile->frames.count);
	free_strings(writer.strings, profile->strings.entries.count);
	return 0;
}
