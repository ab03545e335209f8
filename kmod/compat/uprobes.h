/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Registration of uprobes. */
#ifndef KF_COMPAT_UPROBES_H
#define KF_COMPAT_UPROBES_H

#include <linux/uprobes.h>

#include "compat/have.h"

/* A uprobe whose callbacks have the same prototypes on every kernel. */
struct kf_uprobe {
	struct uprobe_consumer consumer;
	struct uprobe *handle;
	struct inode *inode;
	loff_t offset;
	void (*handler)(struct kf_uprobe *probe, struct pt_regs *regs);
	bool (*filter)(struct kf_uprobe *probe, struct mm_struct *mm); /* true to probe @mm */
};

#ifdef HAVE_UPROBE_DATA /* 6.13 */
static inline int kf_uprobe_call_handler(struct uprobe_consumer *consumer, struct pt_regs *regs,
					 u64 *data)
#else
static inline int kf_uprobe_call_handler(struct uprobe_consumer *consumer, struct pt_regs *regs)
#endif
{
	struct kf_uprobe *probe = container_of(consumer, struct kf_uprobe, consumer);

	probe->handler(probe, regs);
	return 0;
}

#ifdef HAVE_UPROBE_HANDLE /* 6.12 */
static inline bool kf_uprobe_call_filter(struct uprobe_consumer *consumer, struct mm_struct *mm)
#else
static inline bool kf_uprobe_call_filter(struct uprobe_consumer *consumer,
					 enum uprobe_filter_ctx context, struct mm_struct *mm)
#endif
{
	struct kf_uprobe *probe = container_of(consumer, struct kf_uprobe, consumer);

	return probe->filter(probe, mm);
}

/* Register @probe at its inode and offset. Returns 0 or a negative errno. */
static inline int kf_uprobe_register(struct kf_uprobe *probe)
{
	probe->consumer.handler = kf_uprobe_call_handler;
	probe->consumer.filter = kf_uprobe_call_filter;
#ifdef HAVE_UPROBE_HANDLE
	probe->handle = uprobe_register(probe->inode, probe->offset, 0, &probe->consumer);
	return PTR_ERR_OR_ZERO(probe->handle);
#else
	return uprobe_register(probe->inode, probe->offset, &probe->consumer);
#endif
}

/* Unregister @probe, and wait for the handlers that are running. */
static inline void kf_uprobe_unregister(struct kf_uprobe *probe)
{
#ifdef HAVE_UPROBE_HANDLE
	uprobe_unregister_nosync(probe->handle, &probe->consumer);
	uprobe_unregister_sync();
#else
	uprobe_unregister(probe->inode, probe->offset, &probe->consumer);
#endif
}

#endif
