/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Looks up the source lines and inlined functions of many addresses at once, reading only the
 * compilation units that contain them.
 */
#ifndef DEBUGINFO_LINE_LOOKUP_H
#define DEBUGINFO_LINE_LOOKUP_H

#include "debuginfo/dwarf_file.h"

/* One level of an inline chain. The strings are valid until dwarf_file_deinit(). */
struct line_level {
	const char *function; /* the inlined function, not demangled; NULL in the outermost level */
	const char *directory; /* the compilation directory, the base of @file; or NULL */
	const char *file; /* the source file, or NULL if unknown */
	u32 line;
};

/*
 * Receives the @depth @levels of the address at @index, outermost first. Each level but the last
 * has the line at which the next was inlined.
 */
typedef void line_lookup_fn(void *context, size_t index, const struct line_level *levels,
			    size_t depth);

/*
 * Calls @callback for each of the @count @addresses that @dwarf_file covers. @addresses must be in
 * ascending order. Returns 0, or -1 with an error if some debug data is unreadable, after reporting
 * the addresses that could be resolved.
 */
int lookup_lines(const struct dwarf_file *dwarf_file, const u64 *addresses, size_t count,
		 line_lookup_fn *callback, void *context);

/* Returns the path of @level's file, joined with its directory, or "". The caller frees it. */
char *line_level_get_path(const struct line_level *level);

#endif
