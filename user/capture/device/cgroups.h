/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Adds cgroup v2 targets by path, and resolves cgroup IDs to paths. */
#ifndef CAPTURE_DEVICE_CGROUPS_H
#define CAPTURE_DEVICE_CGROUPS_H

#include "capture/device/netlink_client.h"
#include "profile/profile.h"

/*
 * Adds the cgroup @name to the targets of @client's session. @name is a path from the root of the
 * hierarchy, or in the file system. Returns 0 or -1.
 */
int cgroups_add_target(struct netlink_client *client, const char *name);

/* A cache of cgroup paths by ID. It is empty when zero-initialized. */
struct cgroup_names {
	void *by_id; /* a tsearch() tree */
};

void cgroup_names_deinit(struct cgroup_names *names);

/* Returns the path of the cgroup @id as an index into the strings of @profile, or 0 if @id is 0. */
u32 cgroup_names_get(struct cgroup_names *names, struct netlink_client *client,
		     struct profile *profile, u64 id);

#endif
