/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Access to the sysfs and tracefs files that describe PMUs and tracepoints. */
#ifndef EVENTS_SYSFS_H
#define EVENTS_SYSFS_H

#include <glob.h>

#include "base/base.h"

#define SYSFS_PMUS "%s/bus/event_source/devices"

/*
 * Reads the file at the path that @path_format produces. Returns its allocated text without the
 * final newline, or NULL if it is empty. Returns NULL with errno set if it is unreadable.
 */
char *sysfs_read(const char *path_format, ...) __printf(1, 2);

/*
 * Fills @paths with the sorted matches, if any, of the pattern that @pattern_format produces. The
 * caller releases them with globfree().
 */
void sysfs_glob(glob_t *paths, const char *pattern_format, ...) __printf(2, 3);

#endif
