/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Statistics of the block I/O that a target may have caused, but that has no target's stack: bios
 * that kernel threads submit, and page cache that targets leave dirty. See
 * KFLAME_FIELDS_BLOCK_STATS.
 */
#ifndef KF_SOURCE_BLOCK_STATS_H
#define KF_SOURCE_BLOCK_STATS_H

#include <linux/blkdev.h>

#include <uapi/kflame_fields.h>

#include "sample.h"
#include "source/lib/inflight_table.h"

struct kf_block_stats {
	struct kf_inflight_table disks; /* keyed by kf_disk_get_key() */
	/* Bytes that targets dirtied, minus those that they wrote back. */
	atomic64_t dirty_bytes;
};

/*
 * Initialize @stats, which must be zeroed. Returns 0 or -ENOMEM. Call kf_block_stats_deinit() after
 * a failure too.
 */
int kf_block_stats_init(struct kf_block_stats *stats);
void kf_block_stats_deinit(struct kf_block_stats *stats);

/* Count a @bio that a kernel thread submits. Safe in any context. */
void kf_block_stats_add_bio(struct kf_block_stats *stats, const struct bio *bio,
			    enum kflame_block_op op);
/* Count @size bytes of @mapping that a target dirties, if a block device backs @mapping. */
void kf_block_stats_add_dirty(struct kf_block_stats *stats, size_t size,
			      const struct address_space *mapping);
/* Subtract a @bio that a target submits from the dirty bytes, if it writes back dirty folios. */
void kf_block_stats_subtract_writeback(struct kf_block_stats *stats, const struct bio *bio);

/* Record a sample of @event for each positive total in @stats. No probe may be running. */
void kf_block_stats_send(const struct kf_block_stats *stats, const struct kf_event *event);

#endif
