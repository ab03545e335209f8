/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads a date range of a recording. To read an entire recording, see format.h. */
#ifndef FORMATS_RECORDING_READER_H
#define FORMATS_RECORDING_READER_H

#include "base/time_parse.h"
#include "profile/profile.h"

/* Returns whether the file @fd starts with RECORDING_MAGIC. */
bool is_recording_file(int fd);

/*
 * Returns the date range that the recording @fd covers, without reading its samples, or ALL_DATES
 * if the file is corrupt.
 */
struct date_range recording_get_date_range(int fd);

/*
 * Reads the recording @fd into the empty @profile, decompressing only the sample chunks that may
 * overlap @range. Event totals cover the flush intervals that overlap @range. Returns 0, or -1 with
 * an error.
 */
int recording_read_range(int fd, struct profile *profile, struct date_range range);

#endif
