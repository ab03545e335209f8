/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Lists the existing descendants of target processes. The module itself adds only the tasks that a
 * target creates after it became a target.
 */
#ifndef CAPTURE_DEVICE_DESCENDANTS_H
#define CAPTURE_DEVICE_DESCENDANTS_H

#include "capture/settings.h"

/*
 * Calls @visit with the PID of each descendant of @pids, except the calling process. Stops at the
 * first nonzero result and returns it; otherwise returns 0. A process is visited before its
 * children are listed, so no child is missed if @visit adds a target.
 */
int descendants_for_each(const struct id_list *pids, int (*visit)(void *context, u32 pid),
			 void *context);

/* Returns an allocated notice about the existing children that @settings exclude, or NULL. */
char *descendants_describe_excluded(const struct capture_settings *settings);

#endif
