/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sets up a sampling or counting session. Call these functions in the order of declaration. */
#ifndef CAPTURE_DEVICE_SESSION_SETUP_H
#define CAPTURE_DEVICE_SESSION_SETUP_H

#include "capture/settings.h"
#include "capture/device/netlink_client.h"

/* The notice for a reply to KFLAME_CMD_STOP that has KFLAME_ATTR_DETACHED. */
#define DETACHED_NOTICE                                                                           \
	"counters and tracepoints miss a process that executed a setuid or otherwise privileged " \
	"program, and its children, because the kernel detached them; -a includes every process"

/*
 * Sends the ring size, stack limit, flags and CPUs of @settings. Returns 0, with the module's reply
 * in @client, or -1.
 */
int session_configure(struct netlink_client *client, const struct capture_settings *settings);
/* Adds the processes, threads and cgroups that @settings select. Returns 0 or -1. */
int session_add_targets(struct netlink_client *client, const struct capture_settings *settings);

/*
 * Adds the event @spec with @period and additional @flags (enum kflame_event_flags). A @period of 0
 * counts without sampling. Returns 0 or -1; errno is ENOENT if this machine does not support the
 * counter.
 */
int session_add_event(struct netlink_client *client, const struct event_spec *spec, u64 period,
		      u32 flags);

#endif
