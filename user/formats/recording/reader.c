// SPDX-License-Identifier: GPL-2.0-or-later
/* Locates and decompresses the chunks of a recording, skipping corrupt ones. */
#include "formats/recording/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <zstd.h>

#include "base/error.h"
#include "formats/format.h"
#include "formats/recording/chunk.h"
#include "profile/filter.h"

struct reader {
	struct input *input;
	struct profile *profile;
	struct date_range range;
	ARRAY(struct event) baseline_totals; /* event totals at the last flush before @range */
	ZSTD_DCtx *zstd;
	ARRAY(u8) raw;
	u64 corrupt_chunk_count;
	u64 first_corrupt_offset;
	u64 orphan_count;
};

static void count_corrupt_chunk(struct reader *reader)
{
	if (!reader->corrupt_chunk_count++)
		reader->first_corrupt_offset = reader->input->offset;
}

static bool is_valid_header(const struct chunk_header *header)
{
	return !memcmp(header->marker, CHUNK_MARKER, CHUNK_MARKER_SIZE) &&
	       header->header_checksum == chunk_header_compute_checksum(header) &&
	       header->raw_size <= MIN(CHUNK_MAX_RAW_SIZE, (u64)header->size * CHUNK_MAX_RATIO) &&
	       header->size <= ZSTD_COMPRESSBOUND(CHUNK_MAX_RAW_SIZE);
}

static bool read_payload(struct reader *reader, const struct chunk_header *header, const u8 *data)
{
	size_t size;

	if (header->payload_checksum != recording_compute_checksum(data, header->size))
		return false;
	if (header->kind >= NR_CHUNK_KINDS)
		return true;
	size = ZSTD_findFrameCompressedSize(data, header->size);
	if (ZSTD_isError(size))
		return false;
	array_reserve(&reader->raw, header->raw_size + 1);
	size = ZSTD_decompressDCtx(reader->zstd, reader->raw.items, header->raw_size, data, size);
	return size == header->raw_size &&
	       recording_chunk_decode(reader->profile, header,
				      cursor_create(reader->raw.items, size),
				      &reader->orphan_count);
}

/*
 * Returns whether the chunk with @header is needed for @reader->range. Dates are known once the
 * first events chunk is read, which precedes all samples.
 */
static bool needs_chunk(const struct reader *reader, const struct chunk_header *header)
{
	const struct profile *profile = reader->profile;
	u64 range_start = profile_date_to_time(profile, reader->range.since);
	u64 range_end = profile_date_to_time(profile, reader->range.until);

	if (!profile->start_date)
		return true;
	if (header->kind == CHUNK_EVENTS)
		return profile->end_time < range_end;
	if (header->kind != CHUNK_SAMPLES)
		return true;
	/*
	 * The header's times bound only one endpoint of each interval, so use the flush time: an
	 * interval ends before it is flushed.
	 */
	if (profile_has_intervals(profile))
		return profile->end_time >= range_start;
	return header->first_time < range_end && header->last_time >= range_start;
}

static void save_baseline_totals(struct reader *reader)
{
	const struct profile *profile = reader->profile;

	if (!reader->range.since ||
	    profile->end_time > profile_date_to_time(profile, reader->range.since))
		return;
	reader->baseline_totals.count = 0;
	array_append(&reader->baseline_totals, profile->events.items, profile->events.count);
}

/* Consumes the chunk with @header. Returns false if the file ends inside the chunk. */
static bool read_chunk(struct reader *reader, const struct chunk_header *header)
{
	size_t size = sizeof(*header) + header->size;
	struct cursor bytes = input_peek(reader->input, size);

	if (cursor_get_remaining(&bytes) < size)
		return false;
	if (needs_chunk(reader, header) &&
	    !read_payload(reader, header, bytes.position + sizeof(*header)))
		count_corrupt_chunk(reader);
	if (header->kind == CHUNK_EVENTS)
		save_baseline_totals(reader);
	input_skip(reader->input, size);
	return true;
}

/* Reads all chunks. Returns false if the file ends without a trailer. */
static bool read_chunks(struct reader *reader)
{
	bool in_sync = true;

	for (;;) {
		struct cursor bytes = input_peek(reader->input, sizeof(struct chunk_header));
		struct chunk_header header;

		if (cursor_get_remaining(&bytes) == sizeof(struct recording_trailer) &&
		    !memcmp(bytes.position, RECORDING_END_MAGIC, RECORDING_MAGIC_SIZE))
			return true;
		if (cursor_get_remaining(&bytes) < sizeof(header) &&
		    (in_sync || !cursor_get_remaining(&bytes)))
			return false;
		if (cursor_get_remaining(&bytes) >= sizeof(header)) {
			memcpy(&header, bytes.position, sizeof(header));
			if (is_valid_header(&header)) {
				in_sync = true;
				if (!read_chunk(reader, &header))
					return false;
				continue;
			}
		}
		/* An invalid header gives no size, so scan byte by byte for the next chunk. */
		if (in_sync)
			count_corrupt_chunk(reader);
		in_sync = false;
		input_skip(reader->input, 1);
	}
}

static int read_file_header(struct input *input)
{
	struct cursor bytes = input_peek(input, sizeof(struct recording_header));
	u64 version;

	cursor_read_bytes(&bytes, RECORDING_MAGIC_SIZE);
	version = cursor_read_fixed(&bytes, sizeof(version));
	if (bytes.failed)
		return fail("the recording's header is truncated");
	if (version != RECORDING_VERSION)
		return fail("the recording has format version %llu, and kflame " KFLAME_VERSION
			    " reads version %d",
			    version, RECORDING_VERSION);
	input_skip(input, sizeof(struct recording_header));
	return 0;
}

/* Returns whether @fd is write-locked. The daemon locks the file that it is writing. */
static bool is_being_written(int fd)
{
	struct flock lock = { .l_type = F_RDLCK };

	return !fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
}

static int read_range(struct input *input, struct profile *profile, struct date_range range)
{
	struct reader reader = { .input = input, .profile = profile, .range = range };
	bool is_locked = is_being_written(input->fd);

	if (read_file_header(input))
		return -1;
	reader.zstd = ZSTD_createDCtx();
	if (!reader.zstd)
		return fail("out of memory");
	if (!read_chunks(&reader) && !is_locked)
		profile_add_warning(profile,
				    "the recording is truncated: it was read up to byte %llu",
				    input->offset);
	if (reader.corrupt_chunk_count)
		profile_add_warning(profile,
				    "the recording is corrupt at byte %llu; chunks skipped: %llu",
				    reader.first_corrupt_offset, reader.corrupt_chunk_count);
	if (reader.orphan_count)
		profile_add_warning(
			profile,
			"samples skipped because their stacks, threads or events are missing: %llu",
			reader.orphan_count);
	array_deinit(&profile->frame_updates);
	for (size_t i = 0; i < reader.baseline_totals.count; i++)
		event_add_totals(&profile->events.items[i], &reader.baseline_totals.items[i], -1);
	array_deinit(&reader.baseline_totals);
	array_deinit(&reader.raw);
	ZSTD_freeDCtx(reader.zstd);
	if (!profile->events.count)
		return fail("%s", profile->warnings.count ?
					  profile_get_string(profile, profile->warnings.items[0]) :
					  "the recording has no events");
	return 0;
}

static int read_recording(struct input *input, struct profile *profile)
{
	return read_range(input, profile, ALL_DATES);
}

int recording_read_range(int fd, struct profile *profile, struct date_range range)
{
	struct input input __cleanup(input_deinit);
	int result;

	input_init(&input, fd);
	input_start_decompression(&input);
	result = read_range(&input, profile, range);
	profile_classify_samples(profile);
	errno = input.error;
	return input.error ? fail("%m") : result;
}

bool is_recording_file(int fd)
{
	char magic[RECORDING_MAGIC_SIZE];

	return pread(fd, magic, sizeof(magic), 0) == sizeof(magic) &&
	       !memcmp(magic, RECORDING_MAGIC, sizeof(magic));
}

static bool read_chunk_header(int fd, u64 offset, struct chunk_header *header)
{
	return pread(fd, header, sizeof(*header), (off_t)offset) == sizeof(*header) &&
	       is_valid_header(header);
}

/* Returns the start date in the events chunk at @offset, or 0 if it is unset or unreadable. */
static u64 read_start_date(int fd, u64 offset, const struct chunk_header *header)
{
	__cleanup_free u8 *payload = xmalloc(header->size), *raw = xmalloc(header->raw_size);
	struct cursor events = cursor_create(raw, header->raw_size);

	if (pread(fd, payload, header->size, (off_t)(offset + sizeof(*header))) != header->size ||
	    header->payload_checksum != recording_compute_checksum(payload, header->size) ||
	    ZSTD_decompress(raw, header->raw_size, payload,
			    MIN(ZSTD_findFrameCompressedSize(payload, header->size),
				header->size)) != header->raw_size)
		return 0;
	return cursor_read_uleb(&events);
}

/*
 * Reads the header of the first index chunk, whose times are the entire recording's window. Returns
 * false if the file has no valid index.
 */
static bool read_index_header(int fd, off_t file_size, struct chunk_header *header)
{
	struct recording_trailer trailer;

	return pread(fd, &trailer, sizeof(trailer), file_size - (off_t)sizeof(trailer)) ==
		       sizeof(trailer) &&
	       !memcmp(trailer.magic, RECORDING_END_MAGIC, RECORDING_MAGIC_SIZE) &&
	       read_chunk_header(fd, trailer.index_offset, header) && header->kind == CHUNK_INDEX;
}

struct date_range recording_get_date_range(int fd)
{
	u64 offset = sizeof(struct recording_header), start_date = 0, duration = 0;
	struct chunk_header header, index_chunk;
	struct stat file_stat;
	bool has_index;

	if (fstat(fd, &file_stat))
		return ALL_DATES;
	has_index = read_index_header(fd, file_stat.st_size, &index_chunk);
	for (; read_chunk_header(fd, offset, &header); offset += sizeof(header) + header.size) {
		if (header.kind != CHUNK_EVENTS)
			continue;
		duration = header.last_time - header.first_time;
		if (start_date)
			continue;
		start_date = read_start_date(fd, offset, &header);
		if (!start_date)
			return ALL_DATES;
		if (has_index)
			break;
	}
	if (start_date && has_index)
		duration = index_chunk.last_time - index_chunk.first_time;
	else if (!start_date || offset + sizeof(header) <= (u64)file_stat.st_size)
		return ALL_DATES;
	return (struct date_range){ start_date,
				    start_date + MIN(duration, UINT64_MAX - start_date) };
}

static bool probe_recording(struct cursor head)
{
	return !memcmp(head.position, RECORDING_MAGIC,
		       MIN(cursor_get_remaining(&head), RECORDING_MAGIC_SIZE));
}

const struct format_reader recording_format = {
	.name = "kflame recording",
	.probe = probe_recording,
	.read = read_recording,
	.stores_event_totals = true,
};
