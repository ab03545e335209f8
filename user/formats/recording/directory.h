/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads the recordings in a directory as one profile. */
#ifndef FORMATS_RECORDING_DIRECTORY_H
#define FORMATS_RECORDING_DIRECTORY_H

#include "base/time_parse.h"
#include "profile/profile.h"

/*
 * Merges the samples within @range of all recordings in the directory @dir_fd into the empty
 * @profile, on the clock of the earliest of them. Skips unreadable files with a warning. Returns 0,
 * or -1 with an error, for example if no recording overlaps @range.
 */
int recording_directory_read(int dir_fd, struct profile *profile, struct date_range range);

#endif
