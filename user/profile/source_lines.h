/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Converts source lines and inlined functions to frames and frame names, which all views handle. */
#ifndef PROFILE_SOURCE_LINES_H
#define PROFILE_SOURCE_LINES_H

#include "profile/profile.h"

/* Gives each inlined function a separate frame with its source line. Renumbers the stacks. */
void sources_expand_inlines(struct profile *profile);

/* Renames each frame that has a line to "name (file.c:12)". */
void sources_append_lines_to_names(struct profile *profile);

/*
 * Returns the allocated location of @frame: "file.c:12" for its innermost line, or a symbol or
 * object and an offset, as in "name+0x1c", if it has no line.
 */
char *sources_format_location(const struct profile *profile, const struct frame *frame);

#endif
