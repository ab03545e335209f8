/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Cgroups of the unified hierarchy, as profiling targets and as an attribute of samples. */
#ifndef KF_TRACK_CGROUPS_H
#define KF_TRACK_CGROUPS_H

#include <linux/cgroup.h>

#include <uapi/kflame.h>

/* A task is a target while it is in one of these cgroups or in a descendant. */
struct kf_cgroups {
	unsigned int count;
	struct cgroup *items[KFLAME_MAX_CGROUPS];
};

#ifdef CONFIG_CGROUPS

/* Add the cgroup whose directory is open as @fd. Returns 0 or a negative errno. */
int kf_cgroups_add(struct kf_cgroups *cgroups, int fd);
void kf_cgroups_deinit(struct kf_cgroups *cgroups);
/* Return whether @task is in one of @cgroups or in a descendant. */
bool kf_cgroups_contain_task(const struct kf_cgroups *cgroups, const struct task_struct *task);

/*
 * Write the path of cgroup @id, relative to the caller's cgroup namespace, to @path. Returns 0 or a
 * negative errno.
 */
int kf_get_cgroup_path(u64 id, char *path, size_t size);

static inline u64 kf_get_cgroup_id(struct task_struct *task)
{
	return cgroup_id(task_dfl_cgroup(task));
}

#else

static inline int kf_cgroups_add(struct kf_cgroups *cgroups, int fd)
{
	return -EOPNOTSUPP;
}

static inline void kf_cgroups_deinit(struct kf_cgroups *cgroups)
{
}

static inline bool kf_cgroups_contain_task(const struct kf_cgroups *cgroups,
					   const struct task_struct *task)
{
	return false;
}

static inline int kf_get_cgroup_path(u64 id, char *path, size_t size)
{
	return -EOPNOTSUPP;
}

static inline u64 kf_get_cgroup_id(struct task_struct *task)
{
	return 0;
}

#endif
#endif
