// SPDX-License-Identifier: GPL-2.0-or-later
/* Encodes and decodes Protocol Buffers fields. */
#include "formats/pprof/protobuf.h"

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_BYTES = 2,
	WIRE_FIXED32 = 5
};

#define WIRE_TYPE_BITS 3

bool proto_read_field(struct cursor *message, struct proto_field *field)
{
	const u8 *start;
	u64 tag;

	if (!cursor_get_remaining(message))
		return false;
	tag = cursor_read_uleb(message);
	start = message->position;
	field->number = tag >> WIRE_TYPE_BITS;
	field->value = 0;
	switch (tag & ((1 << WIRE_TYPE_BITS) - 1)) {
	case WIRE_VARINT:
		field->value = cursor_read_uleb(message);
		break;
	case WIRE_BYTES:
		start = cursor_read_bytes(message, cursor_read_uleb(message));
		break;
	case WIRE_FIXED64:
		cursor_read_bytes(message, sizeof(u64));
		break;
	case WIRE_FIXED32:
		cursor_read_bytes(message, sizeof(u32));
		break;
	default:
		cursor_fail(message);
	}
	if (!field->number)
		cursor_fail(message);
	field->bytes = (struct cursor){ start, message->position };
	return !message->failed;
}

bool proto_read_numbers(struct cursor message, u64 *values, size_t count)
{
	struct proto_field field;

	memset(values, 0, count * sizeof(*values));
	while (proto_read_field(&message, &field)) {
		if (field.number < count)
			values[field.number] = field.value;
	}
	return !message.failed;
}

void proto_put_varint(proto_buffer *out, u64 value)
{
	array_reserve(out, ULEB_MAX_SIZE);
	out->count = encode_uleb(out->items + out->count, value) - out->items;
}

void proto_put_number(proto_buffer *out, u32 number, u64 value)
{
	if (!value)
		return;
	proto_put_varint(out, number << WIRE_TYPE_BITS | WIRE_VARINT);
	proto_put_varint(out, value);
}

void proto_put_bytes(proto_buffer *out, u32 number, const void *bytes, size_t size)
{
	proto_put_varint(out, number << WIRE_TYPE_BITS | WIRE_BYTES);
	proto_put_varint(out, size);
	array_append(out, bytes, size);
}

void proto_put_message(proto_buffer *out, u32 number, proto_buffer *inner)
{
	proto_put_bytes(out, number, inner->items, inner->count);
	inner->count = 0;
}
