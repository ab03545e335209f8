/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Detects recordings that contain the same samples: copies, symbolized copies, and overlapping
 * dumps of one session. Recordings of separate sessions may overlap in time without sharing
 * samples.
 */
#ifndef FORMATS_RECORDING_OVERLAP_H
#define FORMATS_RECORDING_OVERLAP_H

#include "profile/profile.h"

struct recording_fingerprint {
	const char *name;
	u64 end_date;
	u64 clock_offset; /* date minus sample time; differs between boots */
	ARRAY(u64) sample_hashes; /* sorted */
};

/* A zeroed struct is an empty index. */
struct overlap_index {
	ARRAY(struct recording_fingerprint) fingerprints;
};

void overlap_index_deinit(struct overlap_index *index);

/* Adds the fingerprint of @profile to @index, unless it has no samples. Borrows @name. */
void overlap_index_add(struct overlap_index *index, const char *name,
		       const struct profile *profile);

/* Frees the fingerprints of recordings that end at or before @date. */
void overlap_index_expire(struct overlap_index *index, u64 date);

/* Returns the recording with the latest end date that shares a sample with @profile, or NULL. */
const struct recording_fingerprint *overlap_index_find(const struct overlap_index *index,
						       const struct profile *profile);

#endif
