/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tracepoint events, such as "sched:sched_switch" or the pattern "block:*". */
#ifndef EVENTS_TRACEPOINT_H
#define EVENTS_TRACEPOINT_H

#include "events/event_catalog.h"
#include "events/event_spec.h"

/*
 * Adds each tracepoint that matches @name to @list. Returns 0, 1 if @name is not a tracepoint name,
 * or -1 with an error set.
 */
int tracepoint_parse(struct event_list *list, const char *name);
/* Calls @visit with @context for each tracepoint in the tracefs under the root directory @sysfs. */
void tracepoint_list(const char *sysfs, catalog_visit_fn *visit, void *context);

#endif
