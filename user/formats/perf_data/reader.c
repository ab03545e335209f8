// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads the header, attributes and feature sections of perf.data, in file or pipe mode. */
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/error.h"
#include "base/text.h"
#include "formats/format.h"
#include "formats/perf_data/session.h"
#include "formats/perf_data/stream.h"

#define MAGIC "PERFILE2"
#define SWAPPED_MAGIC "2ELIFREP"
#define OLD_MAGIC "PERFFILE"
#define PIPE_HEADER_SIZE 16
#define SECTION_SIZE 16
#define BUILD_ID_FIELD_SIZE 24
#define MISC_BUILD_ID_SIZE (1 << 15)

enum feature {
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME,
	FEATURE_OSRELEASE,
	FEATURE_VERSION,
	FEATURE_ARCH,
	FEATURE_CPUDESC = 8,
	FEATURE_CMDLINE = 11,
	FEATURE_EVENT_DESC,
	FEATURE_DIR_FORMAT = 24,
};

static u32 read_string(struct perf_session *session, struct cursor *cursor)
{
	return perf_session_intern_string(
		session, cursor_split(cursor, cursor_read_fixed(cursor, U32_SIZE)));
}

void perf_read_build_id(struct perf_session *session, u16 misc, struct cursor body)
{
	const u8 *bytes = cursor_read_bytes(&body, U32_SIZE + BUILD_ID_FIELD_SIZE);
	struct strtab *strings = &session->builder.profile->strings;
	u32 cpu_mode = misc & PERF_RECORD_MISC_CPUMODE_MASK,
	    path = perf_session_intern_string(session, body);
	struct build_id build_id;

	if (!bytes || cpu_mode > PERF_RECORD_MISC_USER)
		return;
	build_id = build_id_from_bytes(
		bytes + U32_SIZE,
		MIN(misc & MISC_BUILD_ID_SIZE ? bytes[U32_SIZE + PERF_BUILD_ID_SIZE] : UINT8_MAX,
		    PERF_BUILD_ID_SIZE));
	if (cpu_mode == PERF_RECORD_MISC_KERNEL &&
	    strstr(lbasename(strtab_get_text(strings, path)), "vmlinux"))
		path = strtab_intern(strings, PERF_KERNEL_OBJECT);
	perf_binaries_set_build_id(&session->binaries, path, strtab_intern(strings, build_id.text));
}

static void read_build_ids(struct perf_session *session, struct cursor bytes)
{
	while (cursor_get_remaining(&bytes)) {
		u16 misc = cursor_read_fixed(&bytes, U32_SIZE + sizeof(misc)) >> 32;
		u64 size = cursor_read_fixed(&bytes, sizeof(u16));

		perf_read_build_id(session, misc,
				   cursor_split(&bytes, size - sizeof(struct perf_event_header)));
	}
}

static void read_event_names(struct perf_session *session, struct cursor bytes)
{
	u64 count = cursor_read_fixed(&bytes, U32_SIZE),
	    attr_size = cursor_read_fixed(&bytes, U32_SIZE);

	for (u64 i = 0; i < MIN(count, session->events.attrs.count); i++) {
		u64 nr_ids;

		cursor_read_bytes(&bytes, attr_size);
		nr_ids = cursor_read_fixed(&bytes, U32_SIZE);
		session->events.attrs.items[i].name = read_string(session, &bytes);
		cursor_read_bytes(&bytes, nr_ids * U64_SIZE);
	}
}

static void read_command_line(struct perf_session *session, struct cursor bytes)
{
	struct profile *profile = session->builder.profile;
	ARRAY(char) text = {};

	for (u64 count = cursor_read_fixed(&bytes, U32_SIZE); count-- && !bytes.failed;) {
		u32 argument = read_string(session, &bytes);

		for (const char *next_char = profile_get_string(profile, argument); *next_char;
		     next_char++)
			*array_push(&text) = *next_char;
		*array_push(&text) = ' ';
	}
	if (text.count) {
		text.items[text.count - 1] = '\0';
		profile_set_metadata(profile, "command", text.items);
	}
	array_deinit(&text);
}

void perf_read_feature(struct perf_session *session, u64 feature, struct cursor bytes)
{
	static const char *const metadata_keys[] = {
		[FEATURE_HOSTNAME] = "host", [FEATURE_OSRELEASE] = "kernel",
		[FEATURE_VERSION] = "perf",  [FEATURE_ARCH] = "machine",
		[FEATURE_CPUDESC] = "cpu",
	};
	struct profile *profile = session->builder.profile;
	struct utsname local_host;

	if (feature < ARRAY_SIZE(metadata_keys) && metadata_keys[feature]) {
		u32 value = read_string(session, &bytes);

		profile_set_metadata(profile, metadata_keys[feature],
				     profile_get_string(profile, value));
		if (feature == FEATURE_ARCH && !uname(&local_host))
			session->stacks.is_foreign_arch =
				strcmp(profile_get_string(profile, value), local_host.machine);
	} else if (feature == FEATURE_BUILD_ID) {
		read_build_ids(session, bytes);
	} else if (feature == FEATURE_CMDLINE) {
		read_command_line(session, bytes);
	} else if (feature == FEATURE_EVENT_DESC) {
		read_event_names(session, bytes);
	} else if (feature == FEATURE_DIR_FORMAT) {
		profile_add_warning(
			profile,
			"the samples are in separate files, as written by perf record --threads: merge them with perf inject");
	}
}

/*
 * Reads a perf_file_section (offset and size) from @cursor, and returns that range of @file. A
 * range that extends past @file is truncated and marked as failed.
 */
static struct cursor read_section(struct cursor *cursor, struct cursor file)
{
	cursor_read_bytes(&file, cursor_read_fixed(cursor, U64_SIZE));
	return cursor_split(&file, cursor_read_fixed(cursor, U64_SIZE));
}

static void read_features(struct perf_session *session, struct cursor file, struct cursor table,
			  u64 features)
{
	for (; features; features &= features - 1) {
		struct cursor section = read_section(&table, file);

		if (table.failed || section.failed) {
			profile_add_warning(
				session->builder.profile,
				"the file is truncated: names of events and binaries may be missing");
			return;
		}
		perf_read_feature(session, __builtin_ctzll(features), section);
	}
}

static int read_file_header(struct perf_session *session, struct cursor file,
			    struct perf_stream *stream)
{
	struct cursor header = file, attrs;
	u64 attr_size, features;

	cursor_read_bytes(&header, PIPE_HEADER_SIZE);
	attr_size = cursor_read_fixed(&header, U64_SIZE);
	attrs = read_section(&header, file);
	stream->bytes = read_section(&header, file);
	cursor_read_bytes(&header, SECTION_SIZE);
	features = cursor_read_fixed(&header, U64_SIZE);
	if (header.failed || attrs.failed || attr_size < SECTION_SIZE + PERF_ATTR_SIZE_VER0)
		return fail("the perf.data header is corrupt or truncated");
	/* Each sample ID is stored once, so their total size cannot exceed the file's. */
	for (size_t bytes_remaining = cursor_get_remaining(&file);
	     cursor_get_remaining(&attrs) >= attr_size;) {
		struct cursor attr = cursor_split(&attrs, attr_size - SECTION_SIZE),
			      ids = read_section(&attrs, file);

		if (ckd_sub(&bytes_remaining, bytes_remaining, cursor_get_remaining(&ids)))
			return fail("the perf.data event attributes are corrupt");
		perf_events_add(&session->events, attr, ids);
	}
	stream->offset = stream->bytes.position - file.position;
	if (cursor_get_remaining(&stream->bytes) || stream->bytes.failed) {
		read_features(session, file, (struct cursor){ stream->bytes.end, file.end },
			      features);
	} else {
		stream->bytes.end = file.end;
		profile_add_warning(session->builder.profile,
				    "perf record did not finish this file");
	}
	return 0;
}

static int read_header(struct perf_session *session, struct input *input,
		       struct perf_stream *stream)
{
	struct cursor head = input_peek(input, PIPE_HEADER_SIZE);

	if (memcmp(cursor_read_bytes(&head, U64_SIZE), MAGIC, U64_SIZE))
		return fail(
			"unsupported perf.data (big-endian or older than Linux 3.4): convert it with perf script");
	if (cursor_read_fixed(&head, U64_SIZE) != PIPE_HEADER_SIZE)
		return read_file_header(session, input_read_all(input), stream);
	input_skip(input, PIPE_HEADER_SIZE);
	stream->offset = PIPE_HEADER_SIZE;
	stream->is_pipe = !input_map(input, &stream->bytes);
	return 0;
}

static u32 get_missing_fields(const struct perf_events *events)
{
	u64 type = UINT64_MAX;

	array_for_each(attr, &events->attrs)
		type &= attr->event == PERF_NO_EVENT ? UINT64_MAX : attr->attr.sample_type;
	return (type & PERF_SAMPLE_TID ? 0 : MISSING_THREADS) |
	       (type & PERF_SAMPLE_TIME ? 0 : MISSING_TIMES) |
	       (type & PERF_SAMPLE_CPU ? 0 : MISSING_CPUS);
}

static void session_init(struct perf_session *session, const struct input *input,
			 struct profile *profile)
{
	struct stat file_stat;

	*session = (struct perf_session){ .counts_only = input->options.counts_only };
	builder_init(&session->builder, profile,
		     input->options.totals_only || session->counts_only);
	perf_events_init(&session->events);
	perf_tasks_init(&session->tasks);
	perf_binaries_init(&session->binaries, &session->builder);
	perf_stacks_init(&session->stacks, &session->binaries);
	session->binaries.recording_date = UINT64_MAX;
	if (!fstat(input->fd, &file_stat) && S_ISREG(file_stat.st_mode))
		session->binaries.recording_date =
			file_stat.st_mtim.tv_sec * NSEC_PER_SEC + file_stat.st_mtim.tv_nsec;
}

static void session_deinit(struct perf_session *session)
{
	array_deinit(&session->deferred);
	perf_stacks_deinit(&session->stacks);
	perf_binaries_deinit(&session->binaries);
	perf_tasks_deinit(&session->tasks);
	perf_events_deinit(&session->events);
	builder_deinit(&session->builder);
}

static int read_perf_data(struct input *input, struct profile *profile)
{
	struct perf_session session __cleanup(session_deinit);
	struct perf_stream stream = { .input = input,
				      .events = &session.events,
				      .on_record = perf_read_record,
				      .on_upcoming_record = perf_prefetch_record,
				      .context = &session };

	session_init(&session, input, profile);
	if (read_header(&session, input, &stream) || perf_stream_read(&stream))
		return -1;
	if (!session.events.attrs.count)
		return fail("this perf.data has no events");
	if (perf_finish_records(&session))
		return -1;
	profile->missing_fields = get_missing_fields(&session.events);
	perf_binaries_report_missing(&session.binaries);
	if (stream.corruption_reason)
		profile_add_warning(profile, "the file is %s: it was read up to byte %llu",
				    stream.corruption_reason, stream.offset);
	if (session.nr_unreadable_records)
		profile_add_warning(profile, "malformed records skipped: %llu",
				    session.nr_unreadable_records);
	return 0;
}

static bool probe_perf_data(struct cursor head)
{
	const void *magic = cursor_read_bytes(&head, U64_SIZE);

	return magic &&
	       (!memcmp(magic, MAGIC, U64_SIZE) || !memcmp(magic, SWAPPED_MAGIC, U64_SIZE) ||
		!memcmp(magic, OLD_MAGIC, U64_SIZE));
}

const struct format_reader perf_format = {
	.name = "perf.data",
	.probe = probe_perf_data,
	.read = read_perf_data,
};
