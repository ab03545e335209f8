/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Vendor-specific event names, resolved by libpfm4, which is loaded on demand. */
#ifndef EVENTS_LIBPFM_H
#define EVENTS_LIBPFM_H

#include "events/event_catalog.h"
#include "events/event_spec.h"

/*
 * Adds the vendor event @name to @list. Returns 0, 1 if libpfm4 has no such event, or -1 with an
 * error set, including when the library is not installed.
 */
int libpfm_parse(struct event_list *list, const char *name);
/* Calls @visit with @context for each event and unit mask of this machine's core PMUs. */
void libpfm_list(catalog_visit_fn *visit, void *context);

#endif
