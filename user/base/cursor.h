/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A cursor for bounds-checked parsing of little-endian data, and a ULEB128 encoder. A read past the
 * end returns zero and marks the cursor as failed, so a parser needs only one check after each
 * record.
 */
#ifndef BASE_CURSOR_H
#define BASE_CURSOR_H

#include <endian.h>

#include "base/base.h"

struct cursor {
	const u8 *position; /* next byte to read */
	const u8 *end;
	bool failed; /* a read was out of bounds or the data was invalid */
};

static inline struct cursor cursor_create(const void *data, size_t size)
{
	return (struct cursor){ .position = data, .end = (const u8 *)data + size };
}

static inline size_t cursor_get_remaining(const struct cursor *cursor)
{
	return cursor->end - cursor->position;
}

/* Marks @cursor as failed and moves it to the end, so that later reads fail too. */
static inline void cursor_fail(struct cursor *cursor)
{
	cursor->position = cursor->end;
	cursor->failed = true;
}

/* Consumes @size bytes and returns their address, or NULL if fewer remain. */
static inline const void *cursor_read_bytes(struct cursor *cursor, u64 size)
{
	if (unlikely(size > cursor_get_remaining(cursor))) {
		cursor_fail(cursor);
		return NULL;
	}
	cursor->position += size;
	return cursor->position - size;
}

/*
 * Consumes @size bytes and returns a cursor over them. If fewer remain, the result covers the
 * remaining bytes, and both cursors are marked as failed.
 */
static inline struct cursor cursor_split(struct cursor *cursor, u64 size)
{
	const u8 *start = cursor->position;

	cursor_read_bytes(cursor, size);
	return (struct cursor){ start, cursor->position, cursor->failed };
}

/* Reads an unsigned integer of @size bytes, at most 8. Returns 0 if fewer remain. */
static inline u64 cursor_read_fixed(struct cursor *cursor, size_t size)
{
	const void *bytes = cursor_read_bytes(cursor, size);
	u64 value = 0;

	if (likely(bytes))
		memcpy(&value, bytes, size);
	return value;
}

/*
 * Reads a LEB128 varint, and sign-extends it if @is_signed. Marks @cursor as failed and returns 0
 * if the varint is truncated or longer than 10 bytes.
 */
static __always_inline u64 cursor_read_leb128(struct cursor *cursor, bool is_signed)
{
	u64 value = 0;

	for (unsigned int shift = 0; likely(shift < 64 && cursor->position < cursor->end);
	     shift += 7) {
		u8 byte = *cursor->position++;

		value |= (u64)(byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		if (is_signed && (byte & 0x40) && shift < 57)
			value |= ~0ULL << (shift + 7);
		return value;
	}
	cursor_fail(cursor);
	return 0;
}

static inline u64 cursor_read_uleb(struct cursor *cursor)
{
	return cursor_read_leb128(cursor, false);
}

static inline s64 cursor_read_sleb(struct cursor *cursor)
{
	return (s64)cursor_read_leb128(cursor, true);
}

#define ULEB_MAX_SIZE 10 /* bytes, for a 64-bit value */

/*
 * Writes @value as an unsigned LEB128 varint to @buffer, which must have ULEB_MAX_SIZE bytes free.
 * Returns the address after the last byte written.
 */
static __always_inline u8 *encode_uleb(u8 *buffer, u64 value)
{
	u16 two_bytes;

	if (value < 0x80) {
		*buffer = value;
		return buffer + 1;
	}
	for (; value >= 0x4000; value >>= 7)
		*buffer++ = value | 0x80;
	/* The addition shifts the upper seven bits into the second byte. */
	two_bytes = htole16((value + (value & 0x3f80)) | 0x80);
	memcpy(buffer, &two_bytes, sizeof(two_bytes));
	return buffer + sizeof(two_bytes);
}

#endif
