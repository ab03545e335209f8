/* SPDX-License-Identifier: GPL-2.0-or-later */
/* File and inode accessors, for kernels without them. */
#ifndef KF_COMPAT_FS_H
#define KF_COMPAT_FS_H

#include <linux/fs.h>

#include "compat/have.h"

#ifndef HAVE_FILE_USER_PATH /* 6.7 */
static inline const struct path *file_user_path(struct file *file)
{
	return &file->f_path;
}
#endif

#ifndef HAVE_INODE_GET_CTIME /* 6.6 */
static inline struct timespec64 inode_get_ctime(const struct inode *inode)
{
	return inode->i_ctime;
}
#endif

#ifndef HAVE_INODE_GET_MTIME /* 6.7 */
static inline struct timespec64 inode_get_mtime(const struct inode *inode)
{
	return inode->i_mtime;
}
#endif

#endif
