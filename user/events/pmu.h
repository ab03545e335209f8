/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * PMU events that sysfs describes: "cpu/event=0xd1,umask=0x20/", or an alias such as "mem-loads".
 */
#ifndef EVENTS_PMU_H
#define EVENTS_PMU_H

#include "events/event_catalog.h"
#include "events/event_spec.h"

/*
 * Adds the PMU event or alias @name to @list. Returns 0, 1 if @name is neither, or -1 with an error
 * set.
 */
int pmu_parse(struct event_list *list, const char *name);
/* Calls @visit with @context for each PMU alias under the root directory @sysfs. */
void pmu_list(const char *sysfs, catalog_visit_fn *visit, void *context);

/*
 * If the cores are of several types, adds a counter for each type's PMU to @spec, which is a
 * generic event. A counter is encoded by the first of the PMU's @aliases that exists, or else as
 * the generic event with the PMU's type. @aliases ends with NULL. Returns 0, or -1 for an invalid
 * sysfs file.
 */
int pmu_add_generic_counters(struct event_spec *spec, const char *sysfs,
			     const char *const aliases[]);

#endif
