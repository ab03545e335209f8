// SPDX-License-Identifier: GPL-2.0-or-later
/* The target cgroups of a session, and cgroup path lookup. */
#include <linux/nsproxy.h>

#include "compat/cgroup.h"
#include "track/cgroups.h"

int kf_cgroups_add(struct kf_cgroups *cgroups, int fd)
{
	struct cgroup *cgroup;

	if (cgroups->count == KFLAME_MAX_CGROUPS)
		return -E2BIG;
	cgroup = cgroup_get_from_fd(fd);
	if (IS_ERR(cgroup))
		return PTR_ERR(cgroup);
	cgroups->items[cgroups->count] = cgroup;
	/* Probes are already running. Pairs with kf_cgroups_contain_task(). */
	smp_store_release(&cgroups->count, cgroups->count + 1);
	return 0;
}

void kf_cgroups_deinit(struct kf_cgroups *cgroups)
{
	while (cgroups->count)
		cgroup_put(cgroups->items[--cgroups->count]);
}

bool kf_cgroups_contain_task(const struct kf_cgroups *cgroups, const struct task_struct *task)
{
	/* Pairs with kf_cgroups_add(). */
	unsigned int i, count = smp_load_acquire(&cgroups->count);

	for (i = 0; i < count; i++) {
		if (task_under_cgroup_hierarchy((struct task_struct *)task, cgroups->items[i]))
			return true;
	}
	return false;
}

int kf_get_cgroup_path(u64 id, char *path, size_t size)
{
	struct cgroup *cgroup = cgroup_get_from_id(id);
	int length;

	if (IS_ERR_OR_NULL(cgroup))
		return -ENOENT;
	length = cgroup_path_ns(cgroup, path, size, current->nsproxy->cgroup_ns);
	cgroup_put(cgroup);
	return min(length, 0);
}
