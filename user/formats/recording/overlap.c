// SPDX-License-Identifier: GPL-2.0-or-later
/* Detects duplicate samples across recordings by comparing sample hashes. */
#include "formats/recording/overlap.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

/* Tolerance for clock offsets within one boot: the daemon remeasures the offset for each file. */
#define MAX_CLOCK_DRIFT_NS NSEC_PER_SEC

/*
 * Hashes the time, thread, CPU and event name of @sample. The frames and the weight are excluded,
 * because symbolizing and downsampling change them.
 */
static u64 hash_sample(const struct profile *profile, const struct sample *sample)
{
	const char *event_name = profile_get_event_name(profile, sample->event);
	u64 key[] = { sample->time, profile->threads.items[sample->thread].tid, sample->cpu };

	return XXH3_64bits_withSeed(event_name, strlen(event_name), XXH3_64bits(key, sizeof(key)));
}

static int compare_hashes(const void *a, const void *b)
{
	return COMPARE(*(const u64 *)a, *(const u64 *)b);
}

void overlap_index_deinit(struct overlap_index *index)
{
	overlap_index_expire(index, UINT64_MAX);
	array_deinit(&index->fingerprints);
}

void overlap_index_add(struct overlap_index *index, const char *name, const struct profile *profile)
{
	struct recording_fingerprint fingerprint = {
		.name = name,
		.end_date = profile->start_date + profile_get_duration(profile),
		.clock_offset = profile->start_date - profile->start_time,
	};

	if (!profile->samples.count)
		return;
	array_for_each(sample, &profile->samples)
		*array_push(&fingerprint.sample_hashes) = hash_sample(profile, sample);
	array_sort(&fingerprint.sample_hashes, compare_hashes);
	*array_push(&index->fingerprints) = fingerprint;
}

void overlap_index_expire(struct overlap_index *index, u64 date)
{
	size_t kept_count = 0;

	array_for_each(fingerprint, &index->fingerprints) {
		if (fingerprint->end_date <= date)
			array_deinit(&fingerprint->sample_hashes);
		else
			index->fingerprints.items[kept_count++] = *fingerprint;
	}
	index->fingerprints.count = kept_count;
}

static bool has_shared_sample(const struct recording_fingerprint *fingerprint,
			      const struct profile *profile)
{
	u64 drift = profile->start_date - profile->start_time - fingerprint->clock_offset;

	if (MIN(drift, -drift) >= MAX_CLOCK_DRIFT_NS)
		return false;
	array_for_each(sample, &profile->samples) {
		u64 hash = hash_sample(profile, sample);

		if (bsearch(&hash, fingerprint->sample_hashes.items,
			    fingerprint->sample_hashes.count, sizeof(hash), compare_hashes))
			return true;
	}
	return false;
}

const struct recording_fingerprint *overlap_index_find(const struct overlap_index *index,
						       const struct profile *profile)
{
	const struct recording_fingerprint *found = NULL;

	array_for_each(fingerprint, &index->fingerprints) {
		if ((!found || fingerprint->end_date > found->end_date) &&
		    has_shared_sample(fingerprint, profile))
			found = fingerprint;
	}
	return found;
}
