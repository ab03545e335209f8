/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The 95% confidence interval of a mean of repeated measurements. */
#ifndef OVERHEAD_CONFIDENCE_H
#define OVERHEAD_CONFIDENCE_H

#include "events/counter_value.h"

/* Returns half the interval's width, by Student's t, or NAN for fewer than two values. */
double confidence_get_margin(const struct running_stats *stats);

/* Returns whether the mean is negative or its confidence interval includes 0. */
bool confidence_is_noise(const struct running_stats *stats);

#endif
