// SPDX-License-Identifier: GPL-2.0-or-later
/* Opens cgroup v2 directories as targets, and caches the paths of cgroup IDs. */
#include "capture/device/cgroups.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <search.h>
#include <stdio.h>
#include <sys/vfs.h>

struct cgroup_name {
	u64 id;
	u32 path;
};

static char *find_cgroup2_mount(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	const struct mntent *mount;
	char *path = NULL;

	while (mounts && !path && (mount = getmntent(mounts)))
		if (!strcmp(mount->mnt_type, "cgroup2"))
			path = xstrdup(mount->mnt_dir);
	if (mounts)
		endmntent(mounts);
	return path;
}

static int open_cgroup(const char *name)
{
	__cleanup_free char *root = find_cgroup2_mount();
	__cleanup_free char *path = NULL;
	struct statfs filesystem;
	int fd;

	if (!root)
		return fail("cgroup v2 is not mounted: 'mount -t cgroup2 none /sys/fs/cgroup'");
	if (name[0] == '/' && !statfs(name, &filesystem) &&
	    filesystem.f_type == CGROUP2_SUPER_MAGIC)
		path = xstrdup(name);
	else
		path = concat(root, "/", name + strspn(name, "/"), NULL);
	fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return fd < 0 ? fail("cannot open the cgroup %s: %m", path) : fd;
}

int cgroups_add_target(struct netlink_client *client, const char *name)
{
	__cleanup_close int fd = open_cgroup(name);
	struct nl_msg *message;

	if (fd < 0)
		return -1;
	message = netlink_create_message(client, KFLAME_CMD_ADD_TARGET, 0);
	nla_put_u32(message, KFLAME_ATTR_FD, fd);
	if (!netlink_send_request(client, message))
		return 0;
	if (errno == E2BIG)
		return fail("at most %d cgroups are supported: specify a common ancestor",
			    KFLAME_MAX_CGROUPS);
	return fail("cannot monitor the cgroup %s: %s", name, error_get_message());
}

void cgroup_names_deinit(struct cgroup_names *names)
{
	tdestroy(names->by_id, free);
}

static int compare_ids(const void *a, const void *b)
{
	return COMPARE(((const struct cgroup_name *)a)->id, ((const struct cgroup_name *)b)->id);
}

u32 cgroup_names_get(struct cgroup_names *names, struct netlink_client *client,
		     struct profile *profile, u64 id)
{
	struct cgroup_name name = { id }, **cached = tfind(&name, &names->by_id, compare_ids);
	__cleanup_free char *path = NULL;
	struct nl_msg *message;

	if (cached || !id)
		return cached ? (*cached)->path : 0;
	message = netlink_create_message(client, KFLAME_CMD_GET_CGROUP, 0);
	nla_put_u64(message, KFLAME_ATTR_CGROUP, id);
	path = netlink_send_request(client, message) ?
		       xasprintf("[cgroup %llu]", id) :
		       xstrdup(netlink_get_string(client, KFLAME_ATTR_PATH));
	name.path = strtab_intern(&profile->strings, path);
	if (!tsearch(xmemdup(&name, sizeof(name), sizeof(name)), &names->by_id, compare_ids))
		xmalloc_failed(sizeof(name));
	return name.path;
}
