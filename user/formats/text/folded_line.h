/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The syntax of one line of folded stacks, and detection of the format. */
#ifndef FORMATS_TEXT_FOLDED_LINE_H
#define FORMATS_TEXT_FOLDED_LINE_H

#include "formats/line_reader.h"

#define FOLDED_LINE_DESCRIPTION "a folded stack ('root;...;leaf WEIGHT')"

struct folded_weight {
	u64 integer;
	u32 fraction; /* in units of 10^-MAX_DECIMALS */
	bool is_underflow; /* a nonzero weight was rounded to 0 */
};

/* Removes the trailing weight from @text, and sets @weight. Returns false if there is none. */
bool folded_strip_weight(struct substring *text, struct folded_weight *weight);

/* Returns whether @line is empty or a comment. */
bool folded_is_ignored(struct substring line);

/* The slow path of folded_find_frame_end(), for a semicolon that may be part of a name. */
const char *folded_scan_frame_end(const char *frame, const char *end);

/* Returns the semicolon that ends the frame starting at @frame, or @end if there is none. */
static inline const char *folded_find_frame_end(const char *frame, const char *end)
{
	const char *semicolon = memchr(frame, ';', end - frame);

	if (!semicolon)
		return end;
	return likely(semicolon + 1 == end || semicolon[1] != ' ') ?
		       semicolon :
		       folded_scan_frame_end(frame, end);
}

/* Returns whether @head, the start of an input, looks like folded stacks. */
bool folded_probe(struct cursor head);

/* Returns the number of the first line of @head that does not look like a folded stack, or 1. */
u64 folded_find_first_mismatch(struct cursor head);

#endif
