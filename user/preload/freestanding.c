// SPDX-License-Identifier: GPL-2.0-or-later
/* String functions that replace libc, and status reports to the recorder. */
#include "preload/freestanding.h"

size_t get_string_length(const char *text)
{
	size_t length = 0;

	while (text[length])
		length++;
	return length;
}

const char *get_file_name(const char *path)
{
	const char *name = path;

	while (*path)
		if (*path++ == '/')
			name = path;
	return name;
}

void *copy_bytes(void *destination, const void *source, size_t size)
{
	const u8 *input = source;
	u8 *output = destination;

	while (size--)
		*output++ = *input++;
	return output;
}

/* Fills all @capacity bytes of @buffer, truncating or padding @text. */
static void copy_padded(char *buffer, size_t capacity, const char *text)
{
	for (size_t i = 0; i < capacity; i++) {
		buffer[i] = *text;
		text += !!*text;
	}
}

void report_status(enum kflame_heap_state state, const char *path, const char *function)
{
	struct kflame_heap_status status;

	status.type = 0;
	status.state = state;
	copy_padded(status.function, sizeof(status.function), function);
	copy_padded(status.object, sizeof(status.object), get_file_name(path));
	call_module(KFLAME_HEAP_STATUS, (uintptr_t)&status, 0);
}
