/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The hooks that report new tasks and mappings to trackers. All sessions share them. */
#ifndef KF_TRACK_TASK_HOOKS_H
#define KF_TRACK_TASK_HOOKS_H

#include "track/tracker.h"

extern struct workqueue_struct *kf_workqueue;

/* Create kf_workqueue. Returns 0 or -ENOMEM. The first subscriber attaches the hooks. */
int kf_task_hooks_init(void);
void kf_task_hooks_exit(void);

/*
 * Start reporting events to @tracker. Sets KFLAME_POLL_MAPPINGS in its flags if mappings cannot be
 * probed. Returns 0 or a negative errno.
 */
int kf_task_hooks_subscribe(struct kf_tracker *tracker);
/* Stop reporting events to @tracker. Hooks may still use it until a grace period has passed. */
void kf_task_hooks_unsubscribe(struct kf_tracker *tracker);

#endif
