/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Removes the frames of libkflame-malloc.so from stacks, and drops the samples that it causes. */
#ifndef CAPTURE_SOURCE_PRELOAD_FRAMES_H
#define CAPTURE_SOURCE_PRELOAD_FRAMES_H

#include "capture/decode/decoder.h"

#define PRELOAD_LIBRARY "libkflame-malloc.so"

struct filtered_stack {
	u32 stack; /* index of the stack without the library's frames */
	bool ends_in_library; /* its innermost user frame is the library's */
};

struct preload_frames {
	struct decoder *decoder;
	ARRAY(struct filtered_stack) stacks; /* by stack; clear it when stacks are renumbered */
};

/*
 * Removes the library's frames from the stack of @sample. Returns false, and counts a profiler
 * sample, if the library's code was running. @is_report exempts a sample that it requested.
 */
bool preload_frames_filter(struct preload_frames *frames, struct sample *sample, bool is_report);

#endif
