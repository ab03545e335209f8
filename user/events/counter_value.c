// SPDX-License-Identifier: GPL-2.0-or-later
/* Multiplexing-scaled counts, and running statistics by Welford's algorithm. */
#include "events/counter_value.h"

#include <math.h>

void scaled_count_add(struct scaled_count *count, const struct counter_value *before,
		      const struct counter_value *after)
{
	double value = (double)(after->count - before->count);
	double enabled = (double)(after->time_enabled - before->time_enabled);
	double running = (double)(after->time_running - before->time_running);

	if (!after->exists)
		return;
	count->supported = true;
	count->value += running > 0 && running < enabled ? value * enabled / running : value;
	count->time_enabled += enabled;
	count->time_running += MIN(running, enabled);
}

void running_stats_add(struct running_stats *stats, double value)
{
	double delta = value - stats->mean;

	stats->count++;
	stats->mean += delta / stats->count;
	stats->sum_of_squares += delta * (value - stats->mean);
}

double running_stats_get_standard_error(const struct running_stats *stats)
{
	return stats->count > 1 ? sqrt(stats->sum_of_squares / (stats->count - 1) / stats->count) :
				  0;
}
