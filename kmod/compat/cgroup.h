/* SPDX-License-Identifier: GPL-2.0-or-later */
/* cgroup_get_from_id(), for kernels without it. */
#ifndef KF_COMPAT_CGROUP_H
#define KF_COMPAT_CGROUP_H

#include <linux/cgroup.h>
#include <linux/nsproxy.h>

#include "compat/have.h"

#ifndef HAVE_CGROUP_GET_FROM_ID /* 5.14 */
/* Return a reference to the cgroup @id in the current task's cgroup namespace, or NULL. */
static inline struct cgroup *cgroup_get_from_id(u64 id)
{
	struct cgroup *root = current->nsproxy->cgroup_ns->root_cset->dfl_cgrp, *found = NULL;
	struct cgroup_subsys_state *css = NULL;

	rcu_read_lock();
	while ((css = css_next_descendant_pre(css, &root->self))) {
		if (css->flags & CSS_ONLINE && cgroup_id(css->cgroup) == id) {
			found = css_tryget_online(css) ? css->cgroup : NULL;
			break;
		}
	}
	rcu_read_unlock();
	return found;
}
#endif

#endif
