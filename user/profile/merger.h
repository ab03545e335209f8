/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Merges samples from several profiles into one, and deduplicates the rows that they reference. */
#ifndef PROFILE_MERGER_H
#define PROFILE_MERGER_H

#include "profile/profile.h"

/* The merge state of one table, such as the frames. */
struct merged_table {
	struct hash_index index; /* destination rows, hashed by content */
	/* By source row: its destination index plus 1, or 0 if not copied. */
	ARRAY(u32) dst_indexes;
};

struct merger {
	struct profile *dst;
	const struct profile *src;
	struct merged_table objects, sources, frames, stacks, threads;
	size_t nr_merged_metadata; /* index of the next source entry to copy */
	size_t nr_merged_frame_updates; /* index of the next source update to copy */
	ARRAY(u32) pending_stacks; /* scratch space of copy_stack() */
};

/* Initializes @merger to write to @dst, which it borrows and which must be empty. */
void merger_init(struct merger *merger, struct profile *dst);
void merger_deinit(struct merger *merger);

/* Sets the profile that samples are copied from until the next call. @src may grow meanwhile. */
void merger_set_source(struct merger *merger, const struct profile *src);

/*
 * Returns the index of the destination event with the name, unit and format of the source event
 * @id. If there is none, adds it with zero totals. Returns -1 with an error if that would exceed
 * MAX_EVENTS.
 */
int merger_intern_event(struct merger *merger, u32 id);

/* Appends a copy of the source's @sample to the destination, with @event as its event index. */
void merger_add_sample(struct merger *merger, const struct sample *sample, u8 event);

/* Copies the source's new metadata, and its new frame updates for frames already copied. */
void merger_copy_updates(struct merger *merger);

#endif
