// SPDX-License-Identifier: GPL-2.0-or-later
/* Replaces the kernel addresses in field data with a struct field_symbol and a name. */
#include "capture/decode/field_symbols.h"

#include "profile/field_symbol.h"

#define MAX_NAME_LENGTH 511 /* the kernel's KSYM_NAME_LEN, without the NUL */

u32 field_symbols_add_fields(struct frame_resolver *resolver, const struct kflame_fields *record,
			     const u16 offsets[KFLAME_MAX_CODE_FIELDS])
{
	char data[KFLAME_MAX_FIELDS + KFLAME_MAX_CODE_FIELDS * (MAX_NAME_LENGTH + 1)];
	struct profile *profile = resolver->profile;
	u32 length = record->length;

	memcpy(data, record->data, length);
	for (size_t i = 0; i < KFLAME_MAX_CODE_FIELDS && offsets[i]; i++) {
		struct field_symbol symbol = { .name_offset = length, .tag = FIELD_SYMBOL_TAG };
		const struct frame *frame;
		struct frame_name buffer;
		const char *name;
		size_t name_length;
		u32 frame_index;
		u64 value;

		if (offsets[i] + sizeof(value) > record->length)
			continue;
		memcpy(&value, data + offsets[i], sizeof(value));
		if (!(value & KFLAME_FRAME_KERNEL))
			continue;
		frame_index = resolver_get_frame_index(resolver, value);
		frame = &profile->frames.items[frame_index];
		name = frame->name || !(value & KFLAME_FRAME_ADDRESS) ?
			       profile_get_frame_name(profile, frame, &buffer) :
			       UNKNOWN_NAME;
		name_length = strnlen(name, MAX_NAME_LENGTH);
		*(char *)mempcpy(data + length, name, name_length) = '\0';
		length += name_length + 1;
		symbol.function_offset = frame->offset - frame->start;
		memcpy(data + offsets[i], &symbol, sizeof(symbol));
	}
	return profile_add_fields(profile, data, length);
}
