// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Usage: print_frames <RECORDING. Prints one tab-separated line per frame: object path, build ID,
 * address (for kernel code, an offset), function name and function start, followed by the
 * function, file and line of each inline level, innermost first.
 */
#include <stdio.h>

#include "base/error.h"
#include "formats/format.h"

static void print_frame(const struct profile *profile, const struct frame *frame)
{
	const struct object *object = &profile->objects.items[frame->object];
	u64 bias = object->text_address - object->text_offset;

	printf("%s\t%s\t%llu\t%s\t%llu", profile_get_string(profile, object->path),
	       profile_get_string(profile, object->build_id), frame->offset + bias,
	       profile_get_string(profile, frame->name), frame->start + bias);
	for (u32 id = frame->source; id; id = profile->sources.items[id].caller) {
		const struct source *source = &profile->sources.items[id];

		printf("\t%s\t%s\t%u", profile_get_string(profile, source->function),
		       profile_get_string(profile, source->file), source->line);
	}
	putchar('\n');
}

int main(void)
{
	struct profile profile __cleanup(profile_deinit);

	profile_init(&profile);
	if (format_read(STDIN_FILENO, &profile)) {
		print_notice("%s", error_get_message());
		return EXIT_FAILURE;
	}
	array_for_each(frame, &profile.frames)
		print_frame(&profile, frame);
	return EXIT_SUCCESS;
}
