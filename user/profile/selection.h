/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The input of a view: a filtered profile, with each event's totals before and after filtering. */
#ifndef PROFILE_SELECTION_H
#define PROFILE_SELECTION_H

#include "profile/filter.h"
#include "profile/quality.h"

struct selected_event {
	u32 id;
	struct quality quality; /* computed before filtering */
	u64 idle_hidden; /* samples dropped only for being idle */
	u64 sample_count; /* number of samples after filtering */
	u64 weight; /* total weight after filtering */
	u64 clipped_count; /* number of remaining samples that were clipped to the time range */
};

struct file_search;

struct selection {
	struct profile profile;
	ARRAY(struct selected_event) events; /* never empty after selection_apply() */

	char *filters; /* filter options as the user typed them, or NULL */
	const struct file_search *search; /* search paths for the objects' files; borrowed */
	bool expands_inlines; /* expand inlined functions into frames before filtering */
	bool appends_lines; /* append source lines to frame names */
	/* The recorder has already printed its notices to the view's output. */
	bool notices_printed;
};

void selection_init(struct selection *selection);
void selection_deinit(struct selection *selection);

/*
 * Applies @filter to @selection->profile, which must have been read, and fills @selection->events.
 * Returns 0, or -1 with an error.
 */
int selection_apply(struct selection *selection, const struct filter *filter);

/* Returns an allocated array of sample indexes, sorted by time and then by input order. */
size_t *selection_sort_by_time(const struct selection *selection);

static inline bool selection_is_differential(const struct selection *selection)
{
	return selection->profile.is_differential && selection->events.count == 2;
}

#endif
