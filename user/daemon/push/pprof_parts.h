/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Splits a profile into pprof files that fit Pyroscope's default limits. */
#ifndef DAEMON_PUSH_PPROF_PARTS_H
#define DAEMON_PUSH_PPROF_PARTS_H

#include "profile/profile.h"

/* Half of the server's default limits of 16,000 samples and a 2 MiB uncompressed burst. */
#define PPROF_PART_MAX_SAMPLES 8000
#define PPROF_PART_MAX_SIZE (1 << 20)

/* Receives the @size bytes of one part at @data. Returns 0, or -1 to stop. */
typedef int pprof_part_fn(void *context, const void *data, size_t size);

/*
 * Passes the samples of @profile, which has one event, to @on_part as one or more pprof files.
 * Only a part with a single stack can exceed the size limit. Returns 0 or -1.
 */
int pprof_write_parts(const struct profile *profile, pprof_part_fn *on_part, void *context);

#endif
