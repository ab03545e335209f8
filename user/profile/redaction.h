/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Removes command arguments, which may hold secrets, from a profile that is to be shared. */
#ifndef PROFILE_REDACTION_H
#define PROFILE_REDACTION_H

#include "profile/profile.h"

/*
 * Reduces the command line in each "command" and "target" metadata entry to its program. The old
 * text stays in the string table, so a writer must copy only the strings that are referenced.
 */
void profile_redact_arguments(struct profile *profile);

#endif
