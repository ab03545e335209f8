// SPDX-License-Identifier: GPL-2.0-or-later
/* Tests the recording writer and reader on complete, truncated and corrupted files. */
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <zstd.h>

#include "formats/format.h"
#include "formats/recording/chunk.h"
#include "formats/recording/writer.h"
#include "profile/quality.h"
#include "analysis/ranking.h"

#include <cmocka.h>

#define MAX_FLUSHES 8

struct fixture {
	struct profile profile;
	u8 *bytes; /* the finished recording of @profile */
	size_t size;
	struct {
		size_t size;
		size_t sample_count;
	} flushes[MAX_FLUSHES]; /* file size and total samples after each flush */
};

static u64 get_random_below(u64 limit)
{
	return ((u64)random() << 33 ^ (u64)random() << 16 ^ random()) % limit;
}

/* Returns a random number with a random bit length, so that small values are common. */
static u64 get_random_number(void)
{
	return get_random_below(UINT64_MAX) >> get_random_below(64);
}

/* Returns the ID of one of @choice_count random strings or, one time in 8, of the empty string. */
static u32 intern_random_string(struct profile *profile, size_t choice_count)
{
	__cleanup_free char *text = xasprintf("name \xff%llu", get_random_below(choice_count));

	return get_random_below(8) ? strtab_intern(&profile->strings, text) : 0;
}

/* Adds @row_count random objects, frames, stacks and threads, and one event, to @profile. */
static void add_random_rows(struct profile *profile, size_t row_count)
{
	for (size_t i = 0; i < row_count; i++) {
		struct object object = { intern_random_string(profile, row_count),
					 intern_random_string(profile, row_count),
					 get_random_below(NR_OBJECT_KINDS) };
		struct frame frame = { get_random_below(profile->objects.count + 1),
				       intern_random_string(profile, row_count),
				       get_random_number(), get_random_number() };
		struct stack stack = { get_random_below(profile->stacks.count),
				       get_random_below(profile->frames.count + 1) };
		struct thread thread = { get_random_number(), get_random_number(),
					 intern_random_string(profile, row_count) };

		*array_push(&profile->objects) = object;
		*array_push(&profile->frames) = frame;
		*array_push(&profile->stacks) = stack;
		*array_push(&profile->threads) = thread;
	}
	profile_set_metadata(profile, "outcome",
			     profile_get_string(profile, intern_random_string(profile, row_count)));
	*array_push(&profile->events) =
		(struct event){ .name = intern_random_string(profile, row_count),
				.unit = get_random_below(NR_UNITS),
				.frequency = get_random_number(),
				.period = get_random_number() };
	profile->events.items[0].nr_triggered = get_random_number();
	profile->events.items[0].nr_lost = get_random_number();
	profile->start_time = get_random_number();
	profile->end_time = get_random_number();
	profile->start_date = get_random_number();
}

static void add_random_samples(struct profile *profile, struct recording_writer *writer,
			       size_t count)
{
	struct sample sample = {};

	while (count--) {
		sample.time = get_random_below(4) ? sample.time + get_random_below(1000000) :
						    get_random_number();
		sample.stack = get_random_below(profile->stacks.count);
		sample.weight = get_random_below(4) ? sample.weight : get_random_number() >> 20;
		sample.thread = get_random_below(4) ? sample.thread :
						      get_random_below(profile->threads.count);
		sample.cpu = get_random_below(4) ? sample.cpu : get_random_number();
		sample.event = get_random_below(4) ? sample.event :
						     get_random_below(profile->events.count);
		sample.context = get_random_below(4) ?
					 sample.context :
					 get_random_below(NR_CONTEXTS) |
						 get_random_below(2) * CONTEXT_IRQS_OFF;
		*array_push(&profile->samples) = sample;
		recording_writer_add(writer, &sample, 1);
	}
}

/* Finishes and destroys @writer, and copies the recording from @fd to @fixture->bytes. */
static void finish_recording(struct fixture *fixture, struct recording_writer *writer, int fd)
{
	assert_int_equal(recording_writer_finish(writer), 0);
	fixture->size = recording_writer_get_size(writer);
	fixture->bytes = xmalloc(fixture->size + 1);
	assert_int_equal(pread(fd, fixture->bytes, fixture->size + 1, 0), fixture->size);
	recording_writer_destroy(writer);
}

/* Writes a random recording in @flush_count flushes, each with @row_count rows and samples. */
static void fixture_init(struct fixture *fixture, unsigned int seed, int flush_count,
			 size_t row_count)
{
	__cleanup_close int fd = memfd_create("recording", 0);
	struct recording_writer *writer = recording_writer_create(fd, &fixture->profile);

	srandom(seed);
	profile_init(&fixture->profile);
	for (int i = 0; i < flush_count; i++) {
		add_random_rows(&fixture->profile, row_count);
		add_random_samples(&fixture->profile, writer, row_count);
		assert_int_equal(recording_writer_flush(writer), 0);
		fixture->flushes[i].size = recording_writer_get_size(writer);
		fixture->flushes[i].sample_count = fixture->profile.samples.count;
	}
	finish_recording(fixture, writer, fd);
}

static void fixture_deinit(struct fixture *fixture)
{
	free(fixture->bytes);
	profile_deinit(&fixture->profile);
}

static int read_recording(struct profile *profile, const u8 *bytes, size_t size)
{
	__cleanup_close int fd = memfd_create("recording", 0);

	profile_init(profile);
	assert_int_equal(pwrite(fd, bytes, size, 0), size);
	return format_read(fd, profile);
}

static void assert_rows_equal(const struct profile *expected, const struct profile *actual,
			      enum chunk_kind kind)
{
	struct table_rows expected_rows = get_table_rows(expected, kind),
			  actual_rows = get_table_rows(actual, kind);
	const struct table_layout *layout = &table_layouts[kind];

	/* The reader adds the metadata entry "format". */
	assert_int_equal(expected_rows.count + (kind == CHUNK_METADATA), actual_rows.count);
	for (size_t i = 0; i < expected_rows.count; i++) {
		for (const struct chunk_column *column = layout->columns; column->size; column++) {
			size_t offset = i * layout->row_size + column->offset;

			assert_memory_equal((const u8 *)expected_rows.items + offset,
					    (const u8 *)actual_rows.items + offset, column->size);
		}
	}
}

static void assert_samples_are_prefix(const struct profile *prefix, const struct profile *complete)
{
	assert_true(prefix->samples.count <= complete->samples.count);
	for (size_t i = 0; i < prefix->samples.count; i++)
		assert_memory_equal(&prefix->samples.items[i], &complete->samples.items[i],
				    offsetof(struct sample, context) + 1);
}

static void assert_round_trip(const struct fixture *fixture)
{
	const struct profile *expected = &fixture->profile;
	struct profile actual __cleanup(profile_deinit);

	assert_int_equal(read_recording(&actual, fixture->bytes, fixture->size), 0);
	assert_int_equal(actual.warnings.count, 0);
	for (u32 id = 0; id < expected->strings.entries.count; id++)
		assert_string_equal(profile_get_string(&actual, id),
				    profile_get_string(expected, id));
	for (enum chunk_kind kind = CHUNK_OBJECTS; kind <= CHUNK_EVENTS; kind++)
		assert_rows_equal(expected, &actual, kind);
	assert_int_equal(actual.samples.count, expected->samples.count);
	assert_samples_are_prefix(&actual, expected);
	assert_int_equal(actual.start_time, expected->start_time);
	assert_int_equal(actual.end_time, expected->end_time);
	assert_int_equal(actual.start_date, expected->start_date);
}

static void test_random_profiles_round_trip(void **state)
{
	for (unsigned int seed = 0; seed < 40; seed++) {
		struct fixture fixture __cleanup(fixture_deinit);

		fixture_init(&fixture, seed, 1 + seed % MAX_FLUSHES, 1 + seed * 7);
		assert_round_trip(&fixture);
	}
}

static void test_flush_larger_than_one_chunk_round_trips(void **state)
{
	struct fixture fixture __cleanup(fixture_deinit);

	fixture_init(&fixture, 1, 1, 2 * CHUNK_MAX_ROWS + 1);
	assert_round_trip(&fixture);
}

/* Identical samples exceed the reader's limit on the compression ratio, so the writer must pad. */
static void test_identical_samples_round_trip(void **state)
{
	struct fixture fixture __cleanup(fixture_deinit);
	__cleanup_close int fd = memfd_create("recording", 0);
	struct recording_writer *writer = recording_writer_create(fd, &fixture.profile);
	const struct sample sample = { .weight = 1 };

	profile_init(&fixture.profile);
	for (int i = 0; i < 50000; i++) {
		*array_push(&fixture.profile.samples) = sample;
		recording_writer_add(writer, &sample, 1);
	}
	add_random_rows(&fixture.profile, 1);
	finish_recording(&fixture, writer, fd);
	assert_round_trip(&fixture);
}

static void test_truncated_file_keeps_every_complete_flush(void **state)
{
	struct fixture fixture __cleanup(fixture_deinit);
	size_t flushed_sample_count = 0, flush_index = 0;

	fixture_init(&fixture, 2, 3, 3);
	for (size_t size = 0; size < fixture.size; size++) {
		struct profile actual __cleanup(profile_deinit);
		int result = read_recording(&actual, fixture.bytes, size);

		if (flush_index < 3 && size == fixture.flushes[flush_index].size)
			flushed_sample_count = fixture.flushes[flush_index++].sample_count;
		if (result && !flushed_sample_count)
			continue;
		assert_int_equal(result, 0);
		assert_int_equal(actual.warnings.count, 1);
		assert_true(actual.samples.count >= flushed_sample_count);
		assert_samples_are_prefix(&actual, &fixture.profile);
	}
}

static void test_flipped_bit_causes_an_error_or_warning(void **state)
{
	struct fixture fixture __cleanup(fixture_deinit);

	fixture_init(&fixture, 3, 2, 3);
	for (size_t offset = 0; offset < fixture.size - sizeof(u64); offset++) {
		struct profile actual __cleanup(profile_deinit);
		u8 bit_mask = 1 << get_random_below(8);

		fixture.bytes[offset] ^= bit_mask;
		assert_true(read_recording(&actual, fixture.bytes, fixture.size) ||
			    actual.warnings.count);
		fixture.bytes[offset] ^= bit_mask;
	}
}

/* Reads the chunk at file offset @offset into @header and @raw. Returns a cursor over @raw. */
static struct cursor decompress_chunk(const struct fixture *fixture, size_t offset,
				      struct chunk_header *header, u8 *raw, size_t capacity)
{
	const u8 *payload = fixture->bytes + offset + sizeof(*header);

	memcpy(header, fixture->bytes + offset, sizeof(*header));
	assert_int_equal(ZSTD_decompress(raw, capacity, payload, header->size), header->raw_size);
	return cursor_create(raw, header->raw_size);
}

/*
 * Corrupts chunks after decompression, where no checksum protects them. The sanitizers detect an
 * out-of-range ID that the decoder accepted.
 */
static void test_corrupt_chunks_leave_a_consistent_profile(void **state)
{
	struct fixture fixture __cleanup(fixture_deinit);
	size_t rejected_count = 0;

	fixture_init(&fixture, 4, 2, 6);
	for (int iteration = 0; iteration < 1000; iteration++) {
		struct profile profile __cleanup(profile_deinit);
		struct chunk_header header;
		u64 orphan_count = 0;
		u8 raw[4096];

		profile_init(&profile);
		for (size_t offset = sizeof(struct recording_header);
		     offset < fixture.flushes[1].size; offset += sizeof(header) + header.size) {
			struct cursor contents =
				decompress_chunk(&fixture, offset, &header, raw, sizeof(raw));

			if (!get_random_below(8))
				raw[get_random_below(header.raw_size)] = get_random_number();
			rejected_count +=
				!recording_chunk_decode(&profile, &header, contents, &orphan_count);
		}
		for (u32 event = 0; event < profile.events.count; event++) {
			struct ranking ranking __cleanup(ranking_deinit);
			struct quality quality;

			ranking_init(&ranking, &profile, event, SORT_BIT(NR_SORT_KEYS) - 1, true);
			quality_compute_for_event(&quality, &profile, event);
			assert_int_equal(ranking_get_total(&ranking), quality.weight);
		}
	}
	assert_true(rejected_count > 0);
}

static void test_index_lists_every_chunk(void **state)
{
	struct fixture fixture __cleanup(fixture_deinit);
	size_t offset = sizeof(struct recording_header), chunk_count;
	struct recording_trailer trailer;
	struct chunk_header header;
	u64 columns[4][64];
	struct cursor index;
	u8 raw[4096];

	fixture_init(&fixture, 5, 3, 4);
	memcpy(&trailer, fixture.bytes + fixture.size - sizeof(trailer), sizeof(trailer));
	index = decompress_chunk(&fixture, trailer.index_offset, &header, raw, sizeof(raw));
	assert_int_equal(header.kind, CHUNK_INDEX);
	assert_int_equal(cursor_read_uleb(&index), 0);
	chunk_count = cursor_read_uleb(&index);
	assert_in_range(chunk_count, 1, ARRAY_SIZE(columns[0]));
	for (size_t column = 0; column < ARRAY_SIZE(columns); column++) {
		u64 value = 0;

		for (size_t i = 0; i < chunk_count; i++) {
			u64 encoded = cursor_read_uleb(&index);

			value = column ? value + zigzag_decode(encoded) : encoded;
			columns[column][i] = value;
		}
	}
	for (size_t i = 0; i < chunk_count; i++, offset += sizeof(header) + header.size) {
		memcpy(&header, fixture.bytes + offset, sizeof(header));
		assert_int_equal(columns[0][i], header.kind);
		assert_int_equal(columns[1][i], offset);
		assert_int_equal(columns[2][i], header.first_time);
		assert_int_equal(columns[3][i], header.last_time);
	}
	assert_int_equal(offset, trailer.index_offset);
}

static void test_writer_stops_after_a_failed_write(void **state)
{
	__cleanup_close int fd = open("/dev/full", O_WRONLY),
			    writable_fd = memfd_create("recording", 0);
	struct profile profile __cleanup(profile_deinit);
	struct recording_writer *writer = recording_writer_create(fd, &profile);

	profile_init(&profile);
	assert_int_equal(recording_writer_flush(writer), -1);
	assert_int_equal(dup2(writable_fd, fd), fd);
	assert_int_equal(recording_writer_finish(writer), -1);
	assert_int_equal(lseek(writable_fd, 0, SEEK_END), 0);
	recording_writer_destroy(writer);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_random_profiles_round_trip),
		cmocka_unit_test(test_flush_larger_than_one_chunk_round_trips),
		cmocka_unit_test(test_identical_samples_round_trip),
		cmocka_unit_test(test_truncated_file_keeps_every_complete_flush),
		cmocka_unit_test(test_flipped_bit_causes_an_error_or_warning),
		cmocka_unit_test(test_corrupt_chunks_leave_a_consistent_profile),
		cmocka_unit_test(test_index_lists_every_chunk),
		cmocka_unit_test(test_writer_stops_after_a_failed_write),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
