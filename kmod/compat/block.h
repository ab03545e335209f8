/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Accessors for bios and disks. */
#ifndef KF_COMPAT_BLOCK_H
#define KF_COMPAT_BLOCK_H

#include <linux/blkdev.h>

#include "compat/have.h"

static inline struct gendisk *kf_bio_get_disk(const struct bio *bio)
{
#ifdef HAVE_BIO_BDEV /* 5.12 */
	return bio->bi_bdev->bd_disk;
#else
	return bio->bi_disk;
#endif
}

/* Return the device number of the partition or disk of @bio, or 0 if it has been removed. */
static inline dev_t kf_bio_get_device(const struct bio *bio)
{
#ifdef HAVE_BIO_BDEV
	return bio->bi_bdev->bd_dev;
#else
	struct disk_part_tbl *table;
	dev_t device = 0;

	rcu_read_lock();
	table = rcu_dereference(bio->bi_disk->part_tbl);
	if (bio->bi_partno < table->len) {
		__auto_type partition = rcu_dereference(table->part[bio->bi_partno]);

#ifdef HAVE_PART_DEVT /* until 5.11 */
		device = partition ? part_devt(partition) : 0;
#else
		device = partition ? partition->bd_dev : 0;
#endif
	}
	rcu_read_unlock();
	return device;
#endif
}

/* Return whether the bios that device-mapper's threads submit trigger block_bio_remap. */
static inline bool kf_dm_threads_trace_remaps(void)
{
	return __is_defined(HAVE_DM_SUBMIT_BIO_REMAP); /* 5.18 */
}

/* Return a nonzero key for @disk. On a kernel without diskseq, a later disk may reuse it. */
static inline unsigned long kf_disk_get_key(const struct gendisk *disk)
{
#ifdef HAVE_DISKSEQ /* 5.15 */
	return disk->diskseq;
#else
	return (unsigned long)disk;
#endif
}

#endif
