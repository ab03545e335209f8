// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Fuzzes the decoder of recording chunks directly, without compression or checksums. Each chunk of
 * the input is a 1-byte kind, a 2-byte length and the payload.
 */
#include "formats/format.h"
#include "formats/recording/chunk.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct selection selection __cleanup(selection_deinit);
	struct cursor input = cursor_create(data, size);
	u64 orphan_count = 0;

	selection_init(&selection);
	while (cursor_get_remaining(&input)) {
		struct chunk_header header = { .kind = cursor_read_fixed(&input, 1) };
		size_t length = cursor_read_fixed(&input, 2);
		const void *payload = cursor_read_bytes(&input, length);
		/* Copy the payload, so that ASan detects a read past its end. */
		__cleanup_free void *copy =
			payload && length ? xmemdup(payload, length, length) : NULL;

		if (copy)
			recording_chunk_decode(&selection.profile, &header,
					       cursor_create(copy, length), &orphan_count);
	}
	if (selection.profile.events.count && !format_check_weights(&selection.profile))
		filter_and_write_view(&selection, size);
	return 0;
}
