/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Parsing and formatting of dates and durations. A date is in nanoseconds since the Unix epoch. */
#ifndef BASE_TIME_PARSE_H
#define BASE_TIME_PARSE_H

#include "base/base.h"

/* The half-open interval [@since, @until). */
struct date_range {
	u64 since;
	u64 until;
};

#define ALL_DATES ((struct date_range){ 0, UINT64_MAX })

static inline bool date_range_is_all(struct date_range range)
{
	return !range.since && range.until == UINT64_MAX;
}

/* Parses a duration such as "90s", "1h30m" or "2 days". Returns 0 or -1. */
int parse_duration(const char *text, u64 *nanoseconds);

/*
 * Parses @since and @until into @range, relative to the date @now. Either may be NULL, which leaves
 * that end unbounded. Returns 0 or -1. docs/input.md lists the accepted forms.
 */
int date_range_parse(struct date_range *range, const char *since, const char *until, u64 now);

struct date_text {
	char text[64];
};

/* Formats @date in local time, with the time zone's abbreviation. */
struct date_text format_date(u64 date);

#endif
