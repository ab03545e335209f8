// SPDX-License-Identifier: GPL-2.0-or-later
/* Byte counts of the block I/O that has no target's stack. */
#include <linux/backing-dev.h>

#include "compat/block.h"
#include "source/block_stats.h"

#define NR_DISK_SLOTS 1024

struct disk_byte_stats {
	atomic64_t bytes[KFLAME_NR_BLOCK_OPS];
	char name[DISK_NAME_LEN];
};

int kf_block_stats_init(struct kf_block_stats *stats)
{
	int err = kf_inflight_init(&stats->disks, NR_DISK_SLOTS, sizeof(struct disk_byte_stats));

	/* Another CPU may add to a slot as soon as its key is set. */
	if (!err)
		memset(stats->disks.values, 0, NR_DISK_SLOTS * sizeof(struct disk_byte_stats));
	return err;
}

void kf_block_stats_deinit(struct kf_block_stats *stats)
{
	kf_inflight_deinit(&stats->disks);
}

/* Two CPUs may each add a slot for the same disk. The recorder merges them by disk name. */
void kf_block_stats_add_bio(struct kf_block_stats *stats, const struct bio *bio,
			    enum kflame_block_op op)
{
	const struct gendisk *disk = kf_bio_get_disk(bio);
	unsigned long *existing_slot = kf_inflight_find(&stats->disks, kf_disk_get_key(disk));
	unsigned long *slot =
		existing_slot ?: kf_inflight_add(&stats->disks, kf_disk_get_key(disk));
	struct disk_byte_stats *entry;

	if (!slot)
		return;
	entry = kf_inflight_get_value(&stats->disks, slot);
	if (!existing_slot)
		strscpy(entry->name, disk->disk_name, sizeof(entry->name));
	atomic64_add(bio->bi_iter.bi_size, &entry->bytes[op]);
}

void kf_block_stats_add_dirty(struct kf_block_stats *stats, size_t size,
			      const struct address_space *mapping)
{
	const struct inode *inode = mapping ? mapping->host : NULL;

	if (inode && (S_ISBLK(inode->i_mode) || inode->i_sb->s_type->fs_flags & FS_REQUIRES_DEV))
		atomic64_add(size, &stats->dirty_bytes);
}

/* Direct writes, which bypass the page cache, have REQ_IDLE. */
void kf_block_stats_subtract_writeback(struct kf_block_stats *stats, const struct bio *bio)
{
	if (bio_op(bio) == REQ_OP_WRITE && !(bio->bi_opf & REQ_IDLE))
		atomic64_sub(bio->bi_iter.bi_size, &stats->dirty_bytes);
}

static void send_disk_stats(const struct kf_event *event, const char *disk, enum kflame_block_op op,
			    s64 bytes)
{
	static const struct kflame_thread no_thread;
	struct kflame_block fields = { .span.type = KFLAME_FIELDS_BLOCK_STATS, .op = op };
	const struct kf_sample_data sample_data = { .weight = bytes,
						    .fields = &fields,
						    .fields_size = sizeof(fields),
						    .any_task = true,
						    .thread = &no_thread };

	if (bytes <= 0)
		return;
	strscpy(fields.disk, disk, sizeof(fields.disk));
	kf_record_event(event, &sample_data);
}

void kf_block_stats_send(const struct kf_block_stats *stats, const struct kf_event *event)
{
	enum kflame_block_op op;
	unsigned long *slot;

	send_disk_stats(event, "", KFLAME_BLOCK_WRITE, atomic64_read(&stats->dirty_bytes));
	kf_inflight_for_each(slot, &stats->disks) {
		const struct disk_byte_stats *entry = kf_inflight_get_value(&stats->disks, slot);

		for (op = 0; op < KFLAME_NR_BLOCK_OPS; op++)
			send_disk_stats(event, entry->name, op, atomic64_read(&entry->bytes[op]));
	}
}
