/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The check that a user page is safe to read for a stack copy. */
#ifndef KF_UNWIND_USER_PAGE_H
#define KF_UNWIND_USER_PAGE_H

#include <linux/sched.h>

/*
 * Return whether @address of @task is backed by RAM. A stack copy can run past the end of its stack
 * into a device's registers, where a read is slow and has side effects. Sleeps unless @task is the
 * current task.
 */
bool kf_user_page_is_ram(struct task_struct *task, unsigned long address);

#endif
