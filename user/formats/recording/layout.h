/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The on-disk layout of recordings, as specified in docs/format.md. */
#ifndef FORMATS_RECORDING_LAYOUT_H
#define FORMATS_RECORDING_LAYOUT_H

#include "profile/profile.h"

#define RECORDING_MAGIC "\x89KFLAME\n"
#define RECORDING_END_MAGIC "\x89KFLEND\n"
#define RECORDING_MAGIC_SIZE 8
#define RECORDING_VERSION 1
#define CHUNK_MARKER "\x89KFC"
#define CHUNK_MARKER_SIZE 4

#define CHUNK_MAX_ROWS 65536
#define CHUNK_MAX_RAW_SIZE (16U << 20)
/* Maximum compression ratio of a chunk, so that the file's size bounds a reader's memory. */
#define CHUNK_MAX_RATIO 64
#define RECORDING_MAX_STRING (1U << 20)

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
	      "headers are written as they are in memory");

struct recording_header {
	char magic[RECORDING_MAGIC_SIZE];
	u64 version;
};

struct recording_trailer {
	char magic[RECORDING_MAGIC_SIZE];
	u64 index_offset;
};

/* These values are stored in recordings: only append. */
enum chunk_kind {
	CHUNK_NONE,
	CHUNK_STRINGS,
	CHUNK_OBJECTS,
	CHUNK_FRAMES,
	CHUNK_STACKS,
	CHUNK_THREADS,
	CHUNK_METADATA,
	CHUNK_EVENTS,
	CHUNK_SAMPLES,
	CHUNK_INDEX,
	CHUNK_SOURCES,
	CHUNK_FRAME_UPDATES,
	NR_CHUNK_KINDS
};

struct chunk_header {
	char marker[CHUNK_MARKER_SIZE];
	u32 kind;
	u32 size;
	u32 raw_size;
	u64 first_time;
	u64 last_time;
	u32 payload_checksum;
	u32 header_checksum;
};

static_assert(sizeof(struct chunk_header) == 40, "the header has no padding");

struct index_entry {
	u64 offset;
	u64 first_time;
	u64 last_time;
	u32 kind;
};

/*
 * Bits of a sample's SAMPLE_CHANGES byte: which members differ from the previous sample. The time
 * and the stack are always stored.
 */
enum sample_change {
	CHANGE_THREAD = 1 << 0,
	CHANGE_CPU = 1 << 1,
	CHANGE_EVENT = 1 << 2,
	CHANGE_CONTEXT = 1 << 3,
	CHANGE_WEIGHT = 1 << 4,
	CHANGE_FIELDS = 1 << 5, /* the sample has field data */
	CHANGE_ALL = (1 << 6) - 1
};

enum sample_column {
	SAMPLE_CHANGES,
	SAMPLE_VALUES,
	SAMPLE_STACKS,
	SAMPLE_TIMES,
	SAMPLE_FIELDS,
	NR_SAMPLE_COLUMNS
};

enum column_coding {
	CODING_RAW,
	CODING_ID, /* of a u32: see id_encode() */
	CODING_DELTA, /* difference from the previous row, zigzag-encoded */
	CODING_BACK_REFERENCE, /* of a u32: this row's index minus the referenced row's */
	CODING_OPTIONAL_BACK_REFERENCE, /* like CODING_BACK_REFERENCE, but 0 encodes row 0 */
	CODING_BASE_RELATIVE, /* of a u64: difference from an earlier column of the same row */
};

/* Describes one member of a table's row struct. */
struct chunk_column {
	u8 offset; /* byte offset in the row */
	u8 size; /* 4 or 8 bytes; 0 terminates the column list */
	u8 coding; /* enum column_coding */
	u8 base; /* byte offset of the 8-byte base value for CODING_BASE_RELATIVE */
	u8 refers_to; /* chunk_kind of the table that the values index, or CHUNK_NONE */
	u8 limit; /* exclusive upper bound of the values, or 0 for none */
	bool optional; /* a chunk may end before this column, whose values are then 0 */
};

struct table_layout {
	size_t row_size;
	const struct chunk_column *columns;
};

/* Indexed by enum chunk_kind. Strings and samples have separate encodings and no entry. */
extern const struct table_layout table_layouts[NR_CHUNK_KINDS];

struct table_rows {
	const void *items;
	size_t count;
};

/* Returns the rows of the table in @profile that chunks of @kind store. */
struct table_rows get_table_rows(const struct profile *profile, enum chunk_kind kind);

/* Returns the XXH32 hash, with seed 0, of @size bytes at @data. */
u32 recording_compute_checksum(const void *data, size_t size) __attribute__((nonnull));

static inline u32 chunk_header_compute_checksum(const struct chunk_header *header)
{
	return recording_compute_checksum(header, offsetof(struct chunk_header, header_checksum));
}

static inline u64 zigzag_encode(u64 delta)
{
	return (delta << 1) ^ -(delta >> 63);
}

static inline u64 zigzag_decode(u64 code)
{
	return (code >> 1) ^ -(code & 1);
}

/*
 * Encodes @id and updates @highest_id. Most ids are either new, and so a small delta from
 * @highest_id (odd codes), or frequent old ones, which compress best as absolute values (even
 * codes).
 */
static inline u64 id_encode(u64 id, u64 *highest_id)
{
	u64 delta = id - *highest_id;

	if (id <= *highest_id)
		return id << 1;
	*highest_id = id;
	return delta << 1 | 1;
}

static inline u64 id_decode(u64 code, u64 *highest_id)
{
	return code & 1 ? (*highest_id += code >> 1) : code >> 1;
}

static inline u64 load_field(const void *field, size_t size)
{
	return size == sizeof(u32) ? *(const u32 *)field : *(const u64 *)field;
}

#endif
