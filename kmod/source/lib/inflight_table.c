// SPDX-License-Identifier: GPL-2.0-or-later
/* Allocation of in-flight tables, and insertion into them. */
#include <linux/log2.h>
#include <linux/mm.h>
#include <linux/slab.h>

#include "source/lib/inflight_table.h"

int kf_inflight_init(struct kf_inflight_table *table, unsigned int nr_slots,
		     unsigned int value_size)
{
	table->bits = ilog2(nr_slots / KF_INFLIGHT_WAYS);
	table->value_size = value_size;
	table->keys = kvcalloc(nr_slots, sizeof(*table->keys), GFP_KERNEL_ACCOUNT);
	table->values = kvmalloc_array(nr_slots, value_size, GFP_KERNEL_ACCOUNT);
	return table->keys && table->values ? 0 : -ENOMEM;
}

void kf_inflight_deinit(struct kf_inflight_table *table)
{
	kvfree(table->values);
	kvfree(table->keys);
}

unsigned long *kf_inflight_add(struct kf_inflight_table *table, unsigned long key)
{
	unsigned long *slot = table->keys + hash_long(key, table->bits) * KF_INFLIGHT_WAYS;
	unsigned int i;

	for (i = 0; i < KF_INFLIGHT_WAYS; i++) {
		if (!READ_ONCE(slot[i]) && !cmpxchg(slot + i, 0, key))
			return slot + i;
	}
	return NULL;
}
