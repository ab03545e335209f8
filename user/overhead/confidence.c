// SPDX-License-Identifier: GPL-2.0-or-later
/* Confidence intervals from Student's t distribution. */
#include "overhead/confidence.h"

#include <math.h>

/*
 * Returns the two-sided 95% critical value of Student's t. Beyond the table, a series in 1 /
 * @degrees_of_freedom is accurate to three digits.
 */
static double get_t_critical_value(u64 degrees_of_freedom)
{
	static const double table[] = { 12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306 };
	double inverse = 1 / (double)degrees_of_freedom;

	if (degrees_of_freedom <= ARRAY_SIZE(table))
		return table[degrees_of_freedom - 1];
	return 1.96 + inverse * (2.3723 + inverse * (2.8225 + inverse * 2.556));
}

double confidence_get_margin(const struct running_stats *stats)
{
	return stats->count < 2 ? NAN :
				  get_t_critical_value((u64)stats->count - 1) *
					  running_stats_get_standard_error(stats);
}

bool confidence_is_noise(const struct running_stats *stats)
{
	return stats->mean < 0 || (stats->count > 1 && confidence_get_margin(stats) > stats->mean);
}
