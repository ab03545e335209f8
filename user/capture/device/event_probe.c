// SPDX-License-Identifier: GPL-2.0-or-later
/* Tests for events by adding them to a counting session that is never started. */
#include "capture/device/event_probe.h"

#include <errno.h>

#include "arch/arch.h"
#include "capture/device/session_setup.h"
#include "events/trace_events.h"

/*
 * Returns whether the module accepts the event @name. The session has capacity for all generic
 * events, and is never started.
 */
static bool try_add_event(struct event_probe *probe, const char *name)
{
	struct event_list events __cleanup(event_list_deinit) = {};

	return probe->usable && !event_list_parse(&events, name) &&
	       !session_add_event(&probe->client, events.specs.items, 0, 0);
}

/*
 * Returns whether the module was built without the source of the event @name. A source that exists
 * fails with EINVAL instead, since the session has no rings.
 */
static bool is_source_missing(struct event_probe *probe, const char *name)
{
	struct event_list events __cleanup(event_list_deinit) = {};

	return !event_list_parse(&events, name) &&
	       session_add_event(&probe->client, events.specs.items, 1, 0) && errno == EOPNOTSUPP;
}

int event_probe_init(struct event_probe *probe)
{
	struct capture_settings settings = { .children = true, .max_stack = 1 };

	*probe = (struct event_probe){};
	probe->has_nmi = arch_get_native()->has_nmi_clock && sysconf(_SC_NPROCESSORS_ONLN) > 1;
	if (netlink_open(&probe->client) || session_configure(&probe->client, &settings) ||
	    session_add_targets(&probe->client, &settings))
		return -1;
	probe->usable = true;
	probe->has_pmu = try_add_event(probe, "cycles");
	probe->is_lock_source_missing = is_source_missing(probe, LOCK_EVENT);
	return 0;
}

void event_probe_deinit(struct event_probe *probe)
{
	netlink_close(&probe->client);
}

bool event_probe_is_supported(struct event_probe *probe, const struct catalog_entry *entry)
{
	if (!strcmp(entry->kind, "hardware") || !strcmp(entry->kind, "cache"))
		return try_add_event(probe, entry->name);
	if (!strcmp(entry->name, LOCK_EVENT))
		return !probe->is_lock_source_missing;
	return strcmp(entry->name, "nmi-clock") != 0 || probe->has_nmi;
}
