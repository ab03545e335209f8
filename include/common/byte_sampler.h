/* SPDX-License-Identifier: GPL-2.0-or-later WITH Linux-syscall-note */
/*
 * Samples allocations by bytes, for the module and libkflame-malloc.so. The stream of allocated
 * bytes is divided into intervals of one period, and one random byte of each interval is sampled.
 * Every byte is equally likely, whatever the pattern of sizes, so the weights are unbiased. An
 * allocation of a period or more is always sampled, with its size as its weight.
 */
#ifndef KFLAME_COMMON_BYTE_SAMPLER_H
#define KFLAME_COMMON_BYTE_SAMPLER_H

#include <linux/types.h>

/* To initialize a sampler, zero it and seed @rng_state. */
struct kflame_byte_sampler {
	__s64 bytes_to_next; /* bytes before the next sampled byte */
	/* Bytes from the next sampled byte to the end of its interval; 0 before the first draw. */
	__u64 interval_remainder;
	__u64 rng_state;
};

/*
 * Consumes an allocation of @size bytes and returns 1 if it is certainly not sampled. Otherwise
 * returns 0, and the caller must call kflame_byte_sampler_get_weight(). This is the fast path.
 */
static inline int kflame_byte_sampler_try_skip(struct kflame_byte_sampler *sampler, __u64 size,
					       __u64 period)
{
	if (size >= period || (__s64)size > sampler->bytes_to_next)
		return 0;
	sampler->bytes_to_next -= (__s64)size;
	return 1;
}

/* Draws the sampled byte of the next interval of @period bytes. */
static inline void kflame_byte_sampler_draw_next(struct kflame_byte_sampler *sampler, __u64 period)
{
	__u64 offset;

	sampler->rng_state = sampler->rng_state * 6364136223846793005ULL + 1442695040888963407ULL;
	offset = (sampler->rng_state >> 32) * period >> 32;
	sampler->bytes_to_next += (__s64)(sampler->interval_remainder + offset);
	sampler->interval_remainder = period - offset;
}

/* Consumes an allocation of @size bytes. Returns its weight in bytes, or 0 if it is not sampled. */
static inline __u64 kflame_byte_sampler_get_weight(struct kflame_byte_sampler *sampler, __u64 size,
						   __u64 period)
{
	__u64 weight = 0;

	if (size >= period)
		return size;
	if (!sampler->interval_remainder)
		kflame_byte_sampler_draw_next(sampler, period);
	for (sampler->bytes_to_next -= (__s64)size; sampler->bytes_to_next < 0; weight += period)
		kflame_byte_sampler_draw_next(sampler, period);
	return weight;
}

#endif
