// SPDX-License-Identifier: GPL-2.0-or-later
/* Fuzzes format detection and every profile reader, and writes a view of each accepted input. */
#include <sys/mman.h>

#include "formats/format.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	__cleanup_close int fd = memfd_create("input", 0);
	struct selection selection __cleanup(selection_deinit);

	selection_init(&selection);
	if (pwrite(fd, data, size, 0) == (ssize_t)size && !format_read(fd, &selection.profile))
		filter_and_write_view(&selection, size);
	return 0;
}
