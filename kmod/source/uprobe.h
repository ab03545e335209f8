/* SPDX-License-Identifier: GPL-2.0-or-later */
/* File probes: uprobes at the FD and OFFSET of a request, with breakpoints only in the targets. */
#ifndef KF_SOURCE_UPROBE_H
#define KF_SOURCE_UPROBE_H

#include "compat/uprobes.h"
#include "source/source.h"

struct kf_file_probe {
	struct kf_uprobe uprobe;
	struct kf_tracker *tracker;
	struct file *file;
};

/*
 * Initialize the zeroed @probe from the FD and OFFSET of @request, without registering it. @handler
 * is called for each hit. Returns 0, -EINVAL or -EBADF. Call kf_file_probe_deinit() after a failure
 * too.
 */
int kf_file_probe_init(struct kf_file_probe *probe, const struct kf_event *event,
		       const struct kf_request *request,
		       void (*handler)(struct kf_uprobe *uprobe, struct pt_regs *regs));
void kf_file_probe_deinit(struct kf_file_probe *probe);

#endif
