/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Raw counter values, and the scaled counts and statistics that are derived from them. */
#ifndef EVENTS_COUNTER_VALUE_H
#define EVENTS_COUNTER_VALUE_H

#include "events/event_spec.h"

/* The result of reading one counter. */
struct counter_value {
	bool exists; /* false if the event is unsupported, or has no counter on the CPU */
	u64 count;
	u64 time_enabled; /* nanoseconds for which it was enabled */
	u64 time_running; /* nanoseconds on the PMU; less if it was multiplexed */
};

/* One event's count, summed over CPUs. A zeroed struct is empty. */
struct scaled_count {
	bool supported;
	double value; /* count scaled by @time_enabled / @time_running */
	double time_enabled;
	double time_running;
};

/* The mean and variance of a value over repeated runs. */
struct running_stats {
	double count;
	double mean;
	double sum_of_squares; /* sum of the squared differences from @mean */
};

/* Adds the scaled difference between @before and @after to @count, if the counter exists. */
void scaled_count_add(struct scaled_count *count, const struct counter_value *before,
		      const struct counter_value *after);

/*
 * Returns whether @count is valid. The count of a target that never ran is a valid 0, but that of a
 * counter that was enabled and never scheduled on the PMU is unknown.
 */
static inline bool scaled_count_is_known(const struct scaled_count *count)
{
	return count->supported && (count->time_running > 0 || count->time_enabled == 0);
}

void running_stats_add(struct running_stats *stats, double value);
/* Returns the standard error of the mean, or 0 for fewer than two values. */
double running_stats_get_standard_error(const struct running_stats *stats);

#endif
