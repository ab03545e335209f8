/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Adds the events of a sampling session to the module and to the profile. */
#ifndef CAPTURE_SOURCE_EVENT_SETUP_H
#define CAPTURE_SOURCE_EVENT_SETUP_H

#include "capture/source/source.h"

#define RATE_LIMIT_NAME "kernel.perf_event_max_sample_rate"

/* Adds @spec as the next event of the module and of the profile. Returns 0 or -1. */
int event_setup_add_event(struct source_context *context, const struct event_spec *spec);

/* Adds the events that the settings list, or the default event. Returns 0 or -1. */
int event_setup_add_requested(struct source_context *context);

/* Warns if the kernel has lowered RATE_LIMIT_NAME since a periodic counter was added. */
void event_setup_check_rate_limit(const struct source_context *context);

#endif
