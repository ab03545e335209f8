/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Totals of the block I/O that has no target's stack: see KFLAME_FIELDS_BLOCK_STATS. */
#ifndef CAPTURE_SOURCE_BLOCK_STATS_H
#define CAPTURE_SOURCE_BLOCK_STATS_H

#include "base/array.h"
#include "uapi/kflame_fields.h"

struct block_stats_entry {
	char disk[KFLAME_DISK_NAME_SIZE];
	u16 op; /* enum kflame_block_op */
	u64 bytes;
};

/* A zero-initialized struct is empty. */
struct block_stats {
	ARRAY(struct block_stats_entry) kernel_threads; /* I/O that kernel threads submitted */
	u64 dirty_bytes; /* page cache that targets dirtied and did not write back */
};

static inline void block_stats_deinit(struct block_stats *stats)
{
	array_deinit(&stats->kernel_threads);
}

/* Adds a KFLAME_FIELDS_BLOCK_STATS sample with @fields and a weight of @bytes. */
void block_stats_add(struct block_stats *stats, const struct kflame_block *fields, u64 bytes);

/* Returns an allocated notice that lists @stats, or NULL if @stats is empty. */
char *block_stats_describe(struct block_stats *stats);

#endif
