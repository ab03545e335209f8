// SPDX-License-Identifier: GPL-2.0-or-later
/* File operations of /dev/kflame. Each open file is one session. */
#include <linux/capability.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/vmalloc.h>

#include "device.h"
#include "session.h"

/* Page offset between the mappings of two CPUs' rings. */
#define RING_PGOFF_STRIDE (KFLAME_RING_OFFSET(0) >> PAGE_SHIFT)

static int device_open(struct inode *inode, struct file *file)
{
	struct kf_session *session;

	if (!perfmon_capable())
		return -EPERM;
	session = kf_session_create();
	if (IS_ERR(session))
		return PTR_ERR(session);
	file->private_data = session;
	return nonseekable_open(inode, file);
}

static int device_release(struct inode *inode, struct file *file)
{
	kf_session_destroy(file->private_data);
	return 0;
}

/* Map the cursors or a ring. This runs under mmap_lock, so it must not take session->lock. */
static int device_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct kf_session *session = file->private_data;
	unsigned long cpu = vma->vm_pgoff / RING_PGOFF_STRIDE - 1;

	if (!kf_session_is_configured(session) || !session->ring_size ||
	    !(vma->vm_flags & VM_MAYSHARE))
		return -EINVAL;
	/* A more privileged process may have passed the file descriptor to this one. */
	if (!perfmon_capable() || !(session->flags & KFLAME_HIDE_KERNEL || capable(CAP_SYSLOG)))
		return -EPERM;
	if (!vma->vm_pgoff)
		return remap_vmalloc_range(vma, session->cursors, 0);
	if (vma->vm_pgoff % RING_PGOFF_STRIDE || cpu >= nr_cpu_ids ||
	    !cpumask_test_cpu(cpu, session->cpumask))
		return -EINVAL;
	return kf_ring_mmap(&per_cpu_ptr(session->cpus, cpu)->ring, vma);
}

static __poll_t device_poll(struct file *file, poll_table *wait)
{
	struct kf_session *session = file->private_data;
	unsigned int cpu;

	poll_wait(file, &session->readers, wait);
	if (!kf_session_is_configured(session) || !session->ring_size)
		return 0;
	for_each_cpu(cpu, session->cpumask) {
		if (kf_ring_needs_wakeup(&per_cpu_ptr(session->cpus, cpu)->ring))
			return EPOLLIN | EPOLLRDNORM;
	}
	return 0;
}

static const struct file_operations device_fops = {
	.owner = THIS_MODULE,
	.open = device_open,
	.release = device_release,
	.mmap = device_mmap,
	.poll = device_poll,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KFLAME_NAME,
	.fops = &device_fops,
	.mode = 0666, /* device_open() checks capabilities */
};

struct kf_session *kf_device_get_session(struct file *file)
{
	return file->f_op == &device_fops ? file->private_data : NULL;
}

int kf_device_init(void)
{
	return misc_register(&device);
}

void kf_device_exit(void)
{
	misc_deregister(&device);
}
