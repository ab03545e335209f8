// SPDX-License-Identifier: GPL-2.0-or-later
/* Loading, accounting and expiry of unwind tables. */
#include <linux/slab.h>

#include "track/tracker.h"

#define UNUSED_TABLE_TIMEOUT (60 * HZ) /* a build runs the same compiler repeatedly */

static atomic_long_t total_bytes; /* bytes charged by all sessions */

/* Round @size up to pages, or tiny tables would use far more memory than they are charged. */
static long get_charged_size(u64 size)
{
	return PAGE_ALIGN(size);
}

static struct kf_table *create_table(u64 size, struct netlink_ext_ack *extack)
{
	struct kf_table *table;

	if (size < sizeof(struct kflame_table) || size > KFLAME_MAX_TABLE_BYTES) {
		NL_SET_ERR_MSG(extack,
			       "unwind table SIZE is below the header size or above 256 MiB");
		return ERR_PTR(-ERANGE);
	}
	if (atomic_long_add_return(get_charged_size(size), &total_bytes) > KFLAME_MAX_TABLE_BYTES) {
		atomic_long_sub(get_charged_size(size), &total_bytes);
		NL_SET_ERR_MSG(extack, "unwind tables of all sessions would exceed 256 MiB");
		return ERR_PTR(-ENOSPC);
	}
	table = kvmalloc(sizeof(*table) + size, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!table) {
		atomic_long_sub(get_charged_size(size), &total_bytes);
		return ERR_PTR(-ENOMEM);
	}
	table->users = 0;
	table->size = size;
	return table;
}

static void destroy_table(struct kf_table *table)
{
	if (!table)
		return;
	atomic_long_sub(get_charged_size(table->size), &total_bytes);
	kvfree(table);
}

static int finish_partial_table(struct kf_tables *tables, struct netlink_ext_ack *extack)
{
	struct kf_table *table = tables->partial;
	int err = -EINVAL;

	tables->partial = NULL;
	table->last_used = jiffies;
	if (kflame_table_is_valid(kf_table_get_data(table), table->size))
		err = xa_insert(&tables->by_key, tables->partial_key, table, GFP_KERNEL_ACCOUNT);
	else
		NL_SET_ERR_MSG(extack, "malformed unwind table");
	if (err)
		destroy_table(table);
	return err;
}

static int load_chunk(struct kf_tables *tables, const struct kf_table_chunk *chunk,
		      struct netlink_ext_ack *extack)
{
	struct kf_table *table = tables->partial;

	if (!chunk->offset) {
		destroy_table(table);
		tables->partial = NULL;
		table = create_table(chunk->total_size, extack);
		if (IS_ERR(table))
			return PTR_ERR(table);
		tables->partial = table;
		tables->partial_key = chunk->key;
		tables->partial_size = 0;
	}
	if (!table || chunk->key != tables->partial_key || chunk->total_size != table->size ||
	    chunk->offset != tables->partial_size ||
	    chunk->size > table->size - tables->partial_size) {
		NL_SET_ERR_MSG(extack, "chunk does not continue the unwind table being loaded");
		return -EINVAL;
	}
	memcpy((void *)table->data + tables->partial_size, chunk->data, chunk->size);
	tables->partial_size += chunk->size;
	return tables->partial_size == table->size ? finish_partial_table(tables, extack) : 0;
}

int kf_tables_load(struct kf_tracker *tracker, const struct kf_table_chunk *chunk,
		   struct netlink_ext_ack *extack)
{
	int err;

	mutex_lock(&tracker->mutex);
	err = load_chunk(&tracker->tables, chunk, extack);
	mutex_unlock(&tracker->mutex);
	return err;
}

struct kf_table *kf_tables_get(struct kf_tables *tables, u32 key)
{
	struct kf_table *table = xa_load(&tables->by_key, key);

	if (table)
		table->users++;
	return table;
}

void kf_table_put(struct kf_table *table)
{
	if (!table)
		return;
	table->users--;
	table->last_used = jiffies;
}

/* Samplers reach a table only through a file, so none can hold a table without users. */
void kf_tables_sweep(struct kf_tracker *tracker)
{
	struct kf_table *table;
	unsigned long key;

	lockdep_assert_held(&tracker->mutex);
	xa_for_each(&tracker->tables.by_key, key, table) {
		if (!table->users && time_after(jiffies, table->last_used + UNUSED_TABLE_TIMEOUT))
			destroy_table(xa_erase(&tracker->tables.by_key, key));
	}
}

void kf_tables_init(struct kf_tables *tables)
{
	xa_init(&tables->by_key);
}

void kf_tables_deinit(struct kf_tables *tables)
{
	struct kf_table *table;
	unsigned long key;

	xa_for_each(&tables->by_key, key, table)
		destroy_table(table);
	xa_destroy(&tables->by_key);
	destroy_table(tables->partial);
}
