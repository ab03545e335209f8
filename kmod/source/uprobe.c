// SPDX-License-Identifier: GPL-2.0-or-later
/* The uprobe source, and the file probes that it shares with the malloc source. */
#include <linux/file.h>
#include <linux/slab.h>

#include "source/lib/probe_counter.h"
#include "source/uprobe.h"

struct uprobe_source {
	struct kf_file_probe file_probe;
	struct kf_probe_counter counter;
};

static void on_uprobe_hit(struct kf_uprobe *uprobe, struct pt_regs *regs)
{
	kf_probe_counter_add_hit(
		&container_of(uprobe, struct uprobe_source, file_probe.uprobe)->counter, regs);
}

/*
 * Return whether to insert the breakpoint in @mm. Other processes get none, and have no overhead.
 */
static bool should_probe_mm(struct kf_uprobe *uprobe, struct mm_struct *mm)
{
	struct kf_tracker *tracker = container_of(uprobe, struct kf_file_probe, uprobe)->tracker;
	bool is_selected;

	rcu_read_lock_sched();
	is_selected = tracker->flags & KFLAME_ALL_TASKS || kf_mm_table_find(&tracker->mms, mm) ||
		      (mm == current->mm && kf_tracker_is_target(tracker, current));
	rcu_read_unlock_sched();
	return is_selected && mm != tracker->owner;
}

void kf_file_probe_deinit(struct kf_file_probe *probe)
{
	if (probe->file)
		fput(probe->file);
}

int kf_file_probe_init(struct kf_file_probe *probe, const struct kf_event *event,
		       const struct kf_request *request,
		       void (*handler)(struct kf_uprobe *uprobe, struct pt_regs *regs))
{
	struct inode *inode;
	u64 offset;

	if (!request->attrs[KFLAME_ATTR_FD] || !request->attrs[KFLAME_ATTR_OFFSET])
		return -EINVAL;
	offset = nla_get_u64(request->attrs[KFLAME_ATTR_OFFSET]);
	probe->tracker = &event->session->tracker;
	probe->file = fget(nla_get_u32(request->attrs[KFLAME_ATTR_FD]));
	if (!probe->file)
		return -EBADF;
	inode = d_real_inode(probe->file->f_path.dentry);
	if (!S_ISREG(inode->i_mode) || offset >= i_size_read(inode))
		return -EINVAL;
	probe->uprobe = (struct kf_uprobe){
		.inode = inode, .offset = offset, .handler = handler, .filter = should_probe_mm
	};
	return 0;
}

static void ignore_uprobe_hit(struct kf_uprobe *uprobe, struct pt_regs *regs)
{
}

static bool is_owner_mm(struct kf_uprobe *uprobe, struct mm_struct *mm)
{
	return mm == container_of(uprobe, struct kf_file_probe, uprobe)->tracker->owner;
}

/*
 * Check that the kernel can probe the instruction, by briefly inserting a breakpoint in the
 * session's owner, which has the file mapped. The kernel decodes the instruction on the first
 * insertion, and reports no failure if that happens in a target's mmap(). Returns 0 or a negative
 * errno.
 */
static int check_probed_instruction(struct kf_file_probe probe, struct netlink_ext_ack *extack)
{
	int err;

	probe.uprobe.handler = ignore_uprobe_hit;
	probe.uprobe.filter = is_owner_mm;
	err = kf_uprobe_register(&probe.uprobe);
	if (!err)
		kf_uprobe_unregister(&probe.uprobe);
	else if (err != -ENOMEM && err != -EIO)
		NL_SET_ERR_MSG(extack, "the kernel cannot probe the instruction at this address");
	return err;
}

static void uprobe_destroy(struct kf_event *event)
{
	struct uprobe_source *probe = event->data;

	kf_probe_counter_deinit(&probe->counter);
	kf_file_probe_deinit(&probe->file_probe);
	kfree(probe);
}

static int uprobe_create(struct kf_event *event, const struct kf_request *request)
{
	struct uprobe_source *probe;
	int err;

	/* A breakpoint in the middle of an instruction changes what a program does. */
	if (!netlink_capable(request->skb, CAP_SYS_ADMIN)) {
		NL_SET_ERR_MSG(request->extack, "uprobes require CAP_SYS_ADMIN");
		return -EPERM;
	}
	probe = kzalloc(sizeof(*probe), GFP_KERNEL_ACCOUNT);
	if (!probe)
		return -ENOMEM;
	event->data = probe;
	err = kf_probe_counter_init(&probe->counter, event) ?:
		      kf_file_probe_init(&probe->file_probe, event, request, on_uprobe_hit);
	if (!err)
		err = check_probed_instruction(probe->file_probe, request->extack);
	if (err)
		uprobe_destroy(event);
	return err;
}

static int uprobe_attach(struct kf_event *event)
{
	return kf_uprobe_register(&((struct uprobe_source *)event->data)->file_probe.uprobe);
}

static void uprobe_detach(struct kf_event *event)
{
	kf_uprobe_unregister(&((struct uprobe_source *)event->data)->file_probe.uprobe);
}

const struct kf_source kf_uprobe_source = {
	.create = uprobe_create,
	.attach = uprobe_attach,
	.detach = uprobe_detach,
	.destroy = uprobe_destroy,
};
