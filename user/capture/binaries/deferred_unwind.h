/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Unwinds the user stacks that the module copied because it had no unwind table for them. */
#ifndef CAPTURE_BINARIES_DEFERRED_UNWIND_H
#define CAPTURE_BINARIES_DEFERRED_UNWIND_H

#include "capture/binaries/binaries.h"

/*
 * Unwinds @copy, appending its raw frames to the *@count entries of @frames, up to @capacity in
 * total. Updates *@count. Returns the reason why unwinding stopped.
 */
enum kflame_unwind_status unwind_stack_copy(struct binaries *binaries,
					    const struct kflame_stack_copy *copy, u64 *frames,
					    u32 *count, u32 capacity);

#endif
