/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The unwind tables that userspace has loaded. The tracker's mutex protects them. */
#ifndef KF_TRACK_UNWIND_TABLES_H
#define KF_TRACK_UNWIND_TABLES_H

#include <linux/netlink.h>
#include <linux/xarray.h>

#include <uapi/kflame.h>

struct kf_tracker;

struct kf_table {
	unsigned long last_used; /* in jiffies */
	unsigned int users; /* number of files bound to the table */
	u32 size;
	u64 data[]; /* a struct kflame_table of @size bytes */
};

struct kf_tables {
	struct xarray by_key;
	struct kf_table *partial; /* table being loaded, or NULL */
	u32 partial_key;
	u32 partial_size; /* bytes of @partial received so far */
};

/* The part of a table that one netlink message carries. */
struct kf_table_chunk {
	u32 key;
	u64 total_size; /* size of the table in bytes */
	u64 offset; /* byte offset of @data in the table */
	const void *data;
	u32 size;
};

static inline const struct kflame_table *kf_table_get_data(const struct kf_table *table)
{
	return (const void *)table->data;
}

void kf_tables_init(struct kf_tables *tables);
void kf_tables_deinit(struct kf_tables *tables);
/* Free the tables that have had no users for a minute. */
void kf_tables_sweep(struct kf_tracker *tracker);

/*
 * Append @chunk to the table being loaded. Offset 0 starts a new table, and the last chunk
 * validates and inserts it. Takes the tracker's mutex. Returns 0 or a negative errno.
 */
int kf_tables_load(struct kf_tracker *tracker, const struct kf_table_chunk *chunk,
		   struct netlink_ext_ack *extack);

/* Return a reference to the table @key, or NULL if there is none. */
struct kf_table *kf_tables_get(struct kf_tables *tables, u32 key);
/* Drop a reference to @table, which may be NULL. */
void kf_table_put(struct kf_table *table);

#endif
