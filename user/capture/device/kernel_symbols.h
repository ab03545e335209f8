/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Asks the module for the symbols of kernel frames. */
#ifndef CAPTURE_DEVICE_KERNEL_SYMBOLS_H
#define CAPTURE_DEVICE_KERNEL_SYMBOLS_H

#include "capture/device/netlink_client.h"
#include "elf/build_id.h"

/* The symbol of one frame. Its strings are valid until the next request to the module. */
struct kernel_symbol {
	const char *name; /* of the function, or "" if it is unknown */
	u64 start; /* raw frame of the function's first byte */
	u64 size; /* of the function, in bytes */
	const char *module; /* "" if the frame is in no module */
	struct build_id build_id; /* of @module */
	bool enables_irqs; /* the code just before the frame appears to enable interrupts */
};

/*
 * Fills @symbols with the symbols of @count @raw_frames, from 1 to KFLAME_MAX_SYMBOL_FRAMES, in one
 * request. A symbol is unknown if the request fails, or if it does not fit the reply. The first
 * always fits.
 */
void kernel_symbols_query(struct netlink_client *client, const u64 *raw_frames, size_t count,
			  struct kernel_symbol *symbols);

#endif
