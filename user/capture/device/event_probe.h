/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Probes which events this machine and the module support. */
#ifndef CAPTURE_DEVICE_EVENT_PROBE_H
#define CAPTURE_DEVICE_EVENT_PROBE_H

#include "capture/device/netlink_client.h"
#include "events/event_catalog.h"

struct event_probe {
	struct netlink_client client;
	bool usable; /* the session was created */
	bool has_pmu; /* the cycles event is supported */
	bool has_nmi; /* the nmi-clock event is supported */
	bool is_lock_source_missing; /* the module reported that it has no lock source */
};

/*
 * Creates the session for probing. Returns 0 or -1. After a failure, @probe can still be queried,
 * and reports all hardware events as unsupported.
 */
int event_probe_init(struct event_probe *probe);
void event_probe_deinit(struct event_probe *probe);

/* Returns false if the event @entry is known to be unsupported. */
bool event_probe_is_supported(struct event_probe *probe, const struct catalog_entry *entry);

#endif
