/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The subset of the Protocol Buffers wire format that pprof uses. */
#ifndef FORMATS_PPROF_PROTOBUF_H
#define FORMATS_PPROF_PROTOBUF_H

#include "base/array.h"
#include "base/cursor.h"

struct proto_field {
	u32 number;
	u64 value; /* value of a varint field, otherwise 0 */
	/* payload of a string, message or packed list; a varint is a list of one */
	struct cursor bytes;
};

/*
 * Reads the next field of @message into @field. Returns false at the end of @message, or if it is
 * malformed, which also marks it as failed.
 */
bool proto_read_field(struct cursor *message, struct proto_field *field);

/*
 * Sets @values[N] to the varint field N of @message, or to 0 if it is absent, for each N below
 * @count. Returns false if @message is malformed.
 */
bool proto_read_numbers(struct cursor message, u64 *values, size_t count);

typedef ARRAY(u8) proto_buffer;

/* Appends @value to @out as a varint without a tag. */
void proto_put_varint(proto_buffer *out, u64 value);
/* Appends the varint field @number to @out, unless @value is 0, the default. */
void proto_put_number(proto_buffer *out, u32 number, u64 value);
/* Appends the length-delimited field @number, with @size @bytes, to @out. */
void proto_put_bytes(proto_buffer *out, u32 number, const void *bytes, size_t size);
/* Appends @inner to @out as the length-delimited field @number, and empties @inner. */
void proto_put_message(proto_buffer *out, u32 number, proto_buffer *inner);

#endif
