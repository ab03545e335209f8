/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The character device /dev/kflame. */
#ifndef KF_DEVICE_H
#define KF_DEVICE_H

struct file;

int kf_device_init(void);
void kf_device_exit(void);

/*
 * Return the session of @file, or NULL if @file is not an open /dev/kflame. The session is valid
 * for as long as @file is.
 */
struct kf_session *kf_device_get_session(struct file *file);

#endif
