/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel's names for this machine's disks. */
#ifndef EVENTS_DISK_NAMES_H
#define EVENTS_DISK_NAMES_H

/*
 * Returns the allocated kernel name for @text, which is such a name, a device-mapper name or the
 * path of a block device. For any other @text, returns its last component.
 */
char *disk_resolve_name(const char *text);

/*
 * Returns 0 if @name is the kernel name of a disk, or -1 with an error set if it is unknown or is a
 * partition.
 */
int disk_check_name(const char *name);

#endif
