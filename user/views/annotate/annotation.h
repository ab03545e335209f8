/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The annotation of one function, which the text and JSON writers of annotate consume. */
#ifndef VIEWS_ANNOTATE_ANNOTATION_H
#define VIEWS_ANNOTATE_ANNOTATION_H

#include "debuginfo/disassembly.h"
#include "debuginfo/source_file.h"
#include "views/annotate/annotate.h"

struct cost {
	u64 self; /* weight of the samples in this code, including inlined functions */
	u64 sample_count; /* number of samples in @self */
	u64 total; /* weight including callees; a recursive stack is counted once */
};

struct annotated_line {
	u32 file; /* string id of the path in the disassembly */
	u32 line;
	struct cost cost;
};

struct annotation {
	const char *name;
	const struct object *object;
	struct cost cost;
	struct disassembly disassembly;
	struct cost *instruction_costs; /* indexed like @disassembly.instructions */
	ARRAY(struct annotated_line) lines; /* lines with nonzero weight, heaviest first */
	ARRAY(struct annotated_file {
		u32 path_id; /* string id of the path in the disassembly */
		struct source_file source;
	})
	files;
	ARRAY(char *) warnings;
};

typedef void annotation_fn(void *context, const struct annotation *annotation);

/*
 * Calls @callback with @context and the annotation of each function that matches @options. The
 * annotation is valid only during the call. Returns 0, or -1 if no function matches or any of them
 * cannot be annotated.
 */
int annotations_for_each(const struct selection *selection, const struct annotate_options *options,
			 annotation_fn *callback, void *context);

/* Returns the text of @line in the file with string id @file, or "" if it is unavailable. */
const char *annotation_get_source_line(const struct annotation *annotation, u32 file, u32 line);

static inline const char *annotation_get_string(const struct annotation *annotation, u32 id)
{
	return strtab_get_text(&annotation->disassembly.strings, id);
}

/*
 * Sets the error message for a @name that matches no sampled function. The message suggests the
 * functions that @name was inlined into, or else similar names. @totals has the total weight of
 * each stack.
 */
void annotation_suggest_names(const struct profile *profile, const u64 *totals, const char *name);

#endif
