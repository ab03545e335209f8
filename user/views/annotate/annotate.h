/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The annotate view: a function's samples of the first selected event, by source line and by
 * instruction.
 */
#ifndef VIEWS_ANNOTATE_ANNOTATE_H
#define VIEWS_ANNOTATE_ANNOTATE_H

#include <stdio.h>

#include "profile/selection.h"

struct annotate_options {
	const char *symbol; /* function name as displayed, or NULL for the hottest function */
	const char *object; /* object name as displayed, or NULL for any object */
	const char *source_directory; /* searched first for source files; may be NULL */
	bool intel_syntax;
	bool no_source; /* show line numbers without source text */
	bool json;
	bool quiet; /* do not also print warnings to standard error */
};

/*
 * Writes to @out the annotation of each function that matches @options, in descending order of self
 * weight. Returns 0, or -1 if no function matches or any of them cannot be annotated.
 */
int annotate_write(FILE *out, const struct selection *selection,
		   const struct annotate_options *options);

#endif
