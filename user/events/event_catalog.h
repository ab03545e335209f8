/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The callback through which each kind of event enumerates its names for kflame list. */
#ifndef EVENTS_EVENT_CATALOG_H
#define EVENTS_EVENT_CATALOG_H

struct catalog_entry {
	const char *name;
	const char *kind; /* "hardware", "software", "cache", "pmu", "vendor" or "tracepoint" */
	const char *description; /* alias, definition or explanation; may be empty */
};

typedef void catalog_visit_fn(void *context, const struct catalog_entry *entry);

#endif
