/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sample filters. A sample must match at least one value of each criterion that is set. */
#ifndef PROFILE_FILTER_H
#define PROFILE_FILTER_H

#include <regex.h>

#include "base/time_parse.h"
#include "base/parse.h"
#include "profile/interval.h"

typedef ARRAY(char *) filter_names;
typedef ARRAY(regex_t *) filter_patterns;

/* One end of a --time range. */
struct time_bound {
	enum {
		BOUND_OPEN, /* no limit */
		BOUND_CLOCK, /* a time on the samples' clock */
		BOUND_AFTER_START, /* relative to the start of the window */
		BOUND_PERCENT
	} kind;
	long double value; /* seconds, or a percentage of the window */
};

/* A zeroed filter passes all samples except idle ones. */
struct filter {
	filter_names events; /* comma-separated lists, since a name may contain commas too */
	filter_names comms;
	filter_names cgroups; /* cgroup paths; each includes its descendants */
	filter_names objects; /* objects to match in any frame of the stack */
	filter_names leaf_objects; /* objects to match in the innermost frame */
	filter_patterns focus; /* some frame's name must match */
	filter_patterns ignore; /* no frame's name may match */
	struct id_list pids;
	struct id_list tids;
	struct id_list cpus;
	u32 contexts; /* bit N is context N; 0 for any */
	bool irqs_off; /* pass only samples taken with interrupts disabled */
	bool idle; /* also pass idle samples */
	bool only_queued; /* also pass samples of which only the queue wait is in the range */
	struct time_bound from;
	struct time_bound to;
};

void filter_deinit(struct filter *filter);

/*
 * These functions parse option values, and return 0, or -1 with an error. A @list is
 * comma-separated, @text is an extended regular expression, and @range is a --time value.
 */
int filter_add_names(filter_names *names, const char *list);
int filter_add_events(struct filter *filter, const char *list);
int filter_add_pattern(filter_patterns *patterns, const char *text);
int filter_add_contexts(struct filter *filter, const char *list);
int filter_set_time(struct filter *filter, const char *range);

bool filter_names_contain(const filter_names *names, const char *name);

/* Returns the sample fields that @filter tests, as a mask of enum missing_field. */
u32 filter_get_required_fields(const struct filter *filter);

/*
 * Drops the samples that fail any criterion except @filter->events, clips the others to the
 * filter's time range, and narrows the window of @profile to it. Adds to @idle_hidden[event] the
 * number of samples that were dropped only for being idle.
 */
void filter_apply(const struct filter *filter, struct profile *profile, u64 *idle_hidden);

/*
 * Crops @profile to the dates in @range, and recomputes its totals. Returns 0, or -1 with an error
 * if it has no dates or does not overlap @range.
 */
int filter_crop(struct profile *profile, struct date_range range);

/*
 * Converts @date to the samples' clock, clamped to the range of u64. The open bounds 0 and
 * UINT64_MAX are returned unchanged.
 */
u64 profile_date_to_time(const struct profile *profile, u64 date);

/* Converts the dates in @range to an interval on the samples' clock. */
static inline struct interval filter_convert_dates(const struct profile *profile,
						   struct date_range range)
{
	return (struct interval){ profile_date_to_time(profile, range.since),
				  profile_date_to_time(profile, range.until) };
}

#endif
