// SPDX-License-Identifier: GPL-2.0-or-later
/* Writes pprof's profile.proto, gzipped. Frame N is location N + 1; object N is mapping N + 1. */
#include <zlib.h>

#include "base/error.h"
#include "base/text.h"
#include "formats/profile_builder.h"
#include "formats/export.h"
#include "formats/pprof/field_numbers.h"
#include "formats/pprof/protobuf.h"

#define FLUSH_SIZE 65536
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define MAPPING_BITS 48 /* each object gets a separate address range of this many bits */

struct writer {
	FILE *out;
	const struct profile *profile;
	const struct event *event;
	z_stream gzip;
	struct strtab strings;
	struct strtab functions; /* interned (name, file) pairs of string ids */
	proto_buffer file, message, inner;
	bool *is_frame_used; /* indexed by frame */
};

static void flush_gzip(struct writer *writer, int flush_mode)
{
	u8 compressed[FLUSH_SIZE];

	writer->gzip.next_in = writer->file.items;
	writer->gzip.avail_in = writer->file.count;
	do {
		writer->gzip.next_out = compressed;
		writer->gzip.avail_out = sizeof(compressed);
		deflate(&writer->gzip, flush_mode);
		fwrite(compressed, 1, sizeof(compressed) - writer->gzip.avail_out, writer->out);
	} while (!writer->gzip.avail_out);
	writer->file.count = 0;
}

static void end_message(struct writer *writer, u32 number)
{
	proto_put_message(&writer->file, number, &writer->message);
	if (writer->file.count >= FLUSH_SIZE)
		flush_gzip(writer, Z_NO_FLUSH);
}

static u32 intern_string(struct writer *writer, const char *text)
{
	__cleanup_free char *printable = text_escape_unprintable(text);

	return strtab_intern(&writer->strings, printable);
}

static void put_value_type(struct writer *writer, u32 number, const char *name, enum unit unit)
{
	const char *units[NR_UNITS] = {
		[UNIT_SAMPLES] = strcmp(name, get_unit_name(unit)) ? "samples" : "count",
		[UNIT_NANOSECONDS] = "nanoseconds",
		[UNIT_BYTES] = "bytes",
	};

	proto_put_number(&writer->message, TYPE_NAME, intern_string(writer, name));
	proto_put_number(&writer->message, TYPE_UNIT,
			 intern_string(writer, units[unit] ?: "count"));
	end_message(writer, number);
}

static bool has_counts(const struct writer *writer)
{
	return writer->event->unit != UNIT_SAMPLES &&
	       !(writer->profile->missing_fields & MISSING_COUNTS);
}

static void put_label(struct writer *writer, const char *key, u32 field, u64 value)
{
	if (!value)
		return;
	proto_put_number(&writer->inner, PPROF_LABEL_KEY, strtab_intern(&writer->strings, key));
	proto_put_number(&writer->inner, field, value);
	proto_put_message(&writer->message, SAMPLE_LABEL, &writer->inner);
}

static void put_sample(struct writer *writer, const struct sample *sample)
{
	const struct profile *profile = writer->profile;
	const struct thread *thread = &profile->threads.items[sample->thread];

	for (u32 stack = sample->stack; stack; stack = profile->stacks.items[stack].parent) {
		proto_put_varint(&writer->inner, profile->stacks.items[stack].frame + 1);
		writer->is_frame_used[profile->stacks.items[stack].frame] = true;
	}
	proto_put_message(&writer->message, SAMPLE_LOCATIONS, &writer->inner);
	if (has_counts(writer))
		proto_put_varint(&writer->inner, profile_get_sample_count(profile, sample));
	proto_put_varint(&writer->inner, sample->weight);
	proto_put_message(&writer->message, SAMPLE_WEIGHTS, &writer->inner);
	put_label(writer, "comm", PPROF_LABEL_STRING,
		  intern_string(writer, profile_get_string(profile, thread->comm)));
	put_label(writer, "cgroup", PPROF_LABEL_STRING,
		  intern_string(writer, profile_get_string(profile, thread->cgroup)));
	put_label(writer, "pid", PPROF_LABEL_NUMBER, thread->pid);
	put_label(writer, "tid", PPROF_LABEL_NUMBER, thread->tid);
	end_message(writer, PPROF_SAMPLE);
}

/* Writes one sample for each distinct thread and stack, since pprof has no timestamps. */
static void put_samples(struct writer *writer)
{
	struct profile totals __cleanup(profile_deinit);
	struct profile_builder builder __cleanup(builder_deinit);

	profile_init(&totals);
	builder_init(&builder, &totals, true);
	array_for_each(sample, &writer->profile->samples) {
		if (&writer->profile->events.items[sample->event] == writer->event)
			builder_add_sample(&builder, sample);
	}
	array_for_each(sample, &totals.samples)
		put_sample(writer, sample);
}

static void put_line(struct writer *writer, const char *name, const struct source *source)
{
	u32 key[2];

	key[0] = intern_string(writer, name);
	key[1] = intern_string(writer, profile_get_string(writer->profile, source->file));
	proto_put_number(&writer->inner, LINE_FUNCTION,
			 strtab_intern_n(&writer->functions, (const char *)key, sizeof(key)));
	proto_put_number(&writer->inner, LINE_NUMBER, source->line);
	proto_put_message(&writer->message, LOCATION_LINE, &writer->inner);
}

static void put_location(struct writer *writer, u32 id)
{
	const struct profile *profile = writer->profile;
	const struct frame *frame = &profile->frames.items[id];
	const struct source *source = &profile->sources.items[frame->source];
	struct frame_name buffer;

	/* Without --inline, use the outermost function, at the line of the inlined call. */
	while (source->caller && !frame->inlined)
		source = &profile->sources.items[source->caller];
	proto_put_number(&writer->message, LOCATION_ID, id + 1);
	proto_put_number(&writer->message, LOCATION_MAPPING, frame->object + 1);
	proto_put_number(&writer->message, LOCATION_ADDRESS,
			 (u64)(frame->object + 1) << MAPPING_BITS |
				 (frame->offset & ((1ULL << MAPPING_BITS) - 1)));
	put_line(writer, profile_get_frame_name(profile, frame, &buffer), source);
	end_message(writer, PPROF_LOCATION);
}

static void put_mapping(struct writer *writer, u32 id)
{
	static const char *const default_paths[NR_OBJECT_KINDS] = { "", KERNEL_OBJECT, "[jit]",
								    TRUNCATED_NAME };
	const struct object *object = &writer->profile->objects.items[id];
	const char *path = object->path ? profile_get_string(writer->profile, object->path) :
					  default_paths[object->kind];

	proto_put_number(&writer->message, MAPPING_ID, id + 1);
	proto_put_number(&writer->message, MAPPING_START, (u64)(id + 1) << MAPPING_BITS);
	proto_put_number(&writer->message, MAPPING_LIMIT, (u64)(id + 2) << MAPPING_BITS);
	proto_put_number(&writer->message, MAPPING_PATH, intern_string(writer, path));
	proto_put_number(
		&writer->message, MAPPING_BUILD_ID,
		intern_string(writer, profile_get_string(writer->profile, object->build_id)));
	proto_put_number(&writer->message, MAPPING_HAS_FUNCTIONS, true);
	end_message(writer, PPROF_MAPPING);
}

/*
 * Writes the mappings, locations, functions and strings. Omits system_name, so that pprof does not
 * try to shorten names that are already demangled.
 */
static void put_tables(struct writer *writer)
{
	for (u32 id = 0; id < writer->profile->objects.count; id++)
		put_mapping(writer, id);
	for (u32 id = 0; id < writer->profile->frames.count; id++) {
		if (writer->is_frame_used[id])
			put_location(writer, id);
	}
	for (u32 id = 1; id < writer->functions.entries.count; id++) {
		u32 key[2];

		memcpy(key, strtab_get_text(&writer->functions, id), sizeof(key));
		proto_put_number(&writer->message, FUNCTION_ID, id);
		proto_put_number(&writer->message, FUNCTION_NAME, key[0]);
		proto_put_number(&writer->message, FUNCTION_FILE, key[1]);
		end_message(writer, PPROF_FUNCTION);
	}
	array_for_each(entry, &writer->strings.entries)
		proto_put_bytes(&writer->file, PPROF_STRING, entry->text, entry->length);
}

static void put_profile(struct writer *writer)
{
	const struct profile *profile = writer->profile;
	const struct event *event = writer->event;
	const char *name = profile_get_string(profile, event->name);
	bool is_clock_event = event->unit == UNIT_NANOSECONDS && event->frequency;

	if (has_counts(writer))
		put_value_type(writer, PPROF_SAMPLE_TYPE, get_unit_name(UNIT_SAMPLES),
			       UNIT_SAMPLES);
	put_value_type(writer, PPROF_SAMPLE_TYPE, name, event->unit);
	put_value_type(writer, PPROF_PERIOD_TYPE, name, event->unit);
	proto_put_number(&writer->file, PPROF_PERIOD,
			 is_clock_event ? NSEC_PER_SEC / event->frequency : event->period);
	proto_put_number(&writer->file, PPROF_TIME, profile->start_date);
	proto_put_number(&writer->file, PPROF_DURATION, profile_get_duration(profile));
	put_samples(writer);
	put_tables(writer);
	flush_gzip(writer, Z_FINISH);
}

static int write_pprof(FILE *out, const struct selection *selection)
{
	const struct profile *profile = &selection->profile;
	__cleanup_free bool *is_frame_used = XCNEWVEC(bool, profile->frames.count);
	struct writer writer = { .out = out,
				 .profile = profile,
				 .is_frame_used = is_frame_used,
				 .event = &profile->events.items[selection->events.items[0].id] };

	if (writer.event->decimals || selection->events.items[0].weight > INT64_MAX)
		return fail("pprof requires integer weights whose sum fits in 63 bits");
	if (deflateInit2(&writer.gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		return fail("out of memory");
	strtab_init(&writer.strings);
	strtab_init(&writer.functions);
	put_profile(&writer);
	array_deinit(&writer.inner);
	array_deinit(&writer.message);
	array_deinit(&writer.file);
	strtab_deinit(&writer.functions);
	strtab_deinit(&writer.strings);
	deflateEnd(&writer.gzip);
	return 0;
}

const struct format_writer pprof_writer = {
	.name = "pprof",
	.viewer_name = "pprof",
	.file_pattern = "*.pb.gz",
	.is_binary = true,
	.write = write_pprof,
};
