/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Headings: the key and text lines with which every view describes its input. */
#ifndef VIEWS_HEADING_H
#define VIEWS_HEADING_H

#include <stdio.h>

#include "base/number_format.h"
#include "profile/selection.h"

/* A list of heading lines. Zero it to initialize it. */
struct heading {
	ARRAY(struct heading_line {
		const char *key; /* not copied; must outlive the heading */
		char *text; /* allocated, with unprintable bytes escaped */
	})
	lines;
};

void heading_deinit(struct heading *heading);

/* Appends a line with @key and the printf-formatted text, unless that text is empty. */
void heading_add(struct heading *heading, const char *key, const char *format, ...) __printf(3, 4);

/* Adds the target, time window, filters and number of clipped intervals of @selection. */
void heading_add_scope(struct heading *heading, const struct selection *selection);

/* Adds the name, total weight, sample counts and quality summary of @event. */
void heading_add_event(struct heading *heading, const struct selection *selection,
		       const struct selected_event *event);

/* Adds a line that explains each nonzero counter of @quality. */
void heading_add_quality_causes(struct heading *heading, const struct quality *quality);

/* Adds a "Warning" line for each warning from reading the input of @profile. */
void heading_add_warnings(struct heading *heading, const struct profile *profile);

/* Adds a "Notice" line for each distinct notice that the recorder stored in @profile. */
void heading_add_notices(struct heading *heading, const struct profile *profile);

/*
 * Adds a "Warning" line for the lost samples of @event and one for its throttled samples, if there
 * are any. Unlike truncated or unnamed frames, these are not visible in the stacks.
 */
void heading_add_losses(struct heading *heading, const struct profile *profile,
			const struct selected_event *event);

/* Prints the lines of @heading to @out, each prefixed with '#'. */
void heading_print(FILE *out, const struct heading *heading);

/* Returns @weight in the unit of @event as an allocated string: "3,000,000 ns (3.00 ms)". */
char *describe_weight(const struct event *event, u64 weight);

#endif
