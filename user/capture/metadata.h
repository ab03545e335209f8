/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Describes a session in the metadata of its profile. */
#ifndef CAPTURE_METADATA_H
#define CAPTURE_METADATA_H

#include "capture/settings.h"
#include "profile/profile.h"

/*
 * Sets the metadata of @profile that describes the targets, the unwinder and the machine. @command
 * is a NULL-terminated argument list, which may be empty.
 */
void metadata_add_session(struct profile *profile, const struct capture_settings *settings,
			  char *const *command);

/*
 * Returns an allocated description of the targets in @settings, such as "process 12 on CPU 3". If
 * they are the caller's children, the description starts with the quoted @command.
 */
char *metadata_format_target(const struct capture_settings *settings, char *const *command);

#endif
