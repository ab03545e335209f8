/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Converts the samples of a high-frequency clock to those of a lower frequency. */
#ifndef DAEMON_DOWNSAMPLER_H
#define DAEMON_DOWNSAMPLER_H

#include "daemon/sampler.h"

/*
 * As in the module's sampling clock, each period of a CPU's time has one tick at a random offset.
 */
struct downsampler_cpu {
	u64 time_to_tick; /* nanoseconds until the next tick */
	u64 phase; /* offset of the next tick within its period, in nanoseconds */
};

struct downsampler {
	u64 frequency; /* output frequency in Hz */
	unsigned short rng_state[3]; /* for erand48() */
	ARRAY(struct downsampler_cpu) cpus;
	u64 lost_time, profiler_time; /* nanoseconds carried over, each less than one period */
};

void downsampler_init(struct downsampler *downsampler, u64 frequency, u64 seed);
void downsampler_deinit(struct downsampler *downsampler);

/* Initializes @out with @batch downsampled to the output frequency. The caller deinitializes it. */
void downsampler_apply(struct downsampler *downsampler, const struct batch *batch,
		       struct batch *out);

#endif
