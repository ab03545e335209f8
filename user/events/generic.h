/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Generic events, whose names are machine-independent: "cycles", "page-faults", "LLC-loads", and
 * raw events such as "r1a8".
 */
#ifndef EVENTS_GENERIC_H
#define EVENTS_GENERIC_H

#include "events/event_catalog.h"
#include "events/event_spec.h"

#define SLICE_EVENT "slice"

/*
 * Adds the generic event @name to @list. Returns 0, 1 if @name is not a generic event, or -1 with
 * an error set.
 */
int generic_parse(struct event_list *list, const char *name);
/* Calls @visit with @context for each named hardware, software and cache event. */
void generic_list(catalog_visit_fn *visit, void *context);

#endif
