/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Metrics derived from counts: CPUs utilized, GHz, instructions per cycle, miss ratios and rates.
 */
#ifndef EVENTS_METRICS_H
#define EVENTS_METRICS_H

#include "events/counter_value.h"

struct metric {
	double value;
	const char *unit; /* NULL if there is no metric; starts with '%' for a percentage */
	int decimals;
};

/*
 * Returns the metric for the event at @event_index. @counts has an entry for each of @events,
 * measured over @elapsed_ns.
 */
struct metric metric_compute(const struct event_list *events, const struct scaled_count *counts,
			     size_t event_index, double elapsed_ns);

#endif
