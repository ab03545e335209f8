// SPDX-License-Identifier: GPL-2.0-or-later
/* Warns about the parts of a requested date range that a profile does not cover. */
#include "profile/coverage.h"

#include "base/number_format.h"
#include "profile/interval.h"

/* A file rotation or session renewal in the daemon leaves a gap below both thresholds. */
#define MIN_REPORTED_GAP_NS (2 * NSEC_PER_SEC)
#define MIN_REPORTED_GAP_PERCENT 5

static u64 get_reported_length(u64 start, u64 end, u64 threshold)
{
	return end > start && end - start >= threshold ? end - start : 0;
}

void coverage_warn_unrecorded(struct profile *profile, struct date_range range, u64 now)
{
	u64 end_date = profile->start_date + profile_get_duration(profile);
	u64 since = range.since ?: profile->start_date;
	u64 until =
		MAX(end_date, range.since || range.until != UINT64_MAX ? MIN(range.until, now) : 0);
	u64 threshold = MIN(MIN_REPORTED_GAP_NS, (until - since) / 100 * MIN_REPORTED_GAP_PERCENT);
	u64 leading = get_reported_length(since, profile->start_date, threshold);
	u64 trailing = get_reported_length(end_date, until, threshold);
	u64 unrecorded = leading + trailing;

	array_for_each(gap, &profile->gaps) {
		struct interval clipped_gap = interval_clip(
			(struct interval){ gap->start, gap->end }, profile_get_range(profile));

		unrecorded += get_reported_length(clipped_gap.start, clipped_gap.end, threshold);
	}
	if (!unrecorded)
		return;
	if (leading || trailing)
		profile_add_warning(
			profile,
			"nothing was recorded for %s of the requested range: the data runs from %s to %s",
			format_duration(unrecorded).text, format_date(profile->start_date).text,
			format_date(end_date).text);
	else
		profile_add_warning(profile, "nothing was recorded for %s of this window",
				    format_duration(unrecorded).text);
}
