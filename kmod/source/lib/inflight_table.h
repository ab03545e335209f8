/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The in-flight table: a lock-free, fixed-size hash table of operations that have begun and not yet
 * ended. It is safe in any context, but only one context at a time may use a given key. Keys are
 * not 0.
 */
#ifndef KF_SOURCE_LIB_INFLIGHT_TABLE_H
#define KF_SOURCE_LIB_INFLIGHT_TABLE_H

#include <linux/atomic.h>
#include <linux/hash.h>

#define KF_INFLIGHT_WAYS 16 /* slots per bucket */

struct kf_inflight_table {
	unsigned long *keys; /* one per slot; 0 marks a free slot */
	void *values; /* @value_size bytes per slot */
	unsigned int bits; /* base-2 logarithm of the number of buckets */
	unsigned int value_size;
};

/*
 * Allocate @nr_slots slots, a power of two, each with a value of @value_size bytes. Returns 0 or
 * -ENOMEM. Call kf_inflight_deinit() after a failure too.
 */
int kf_inflight_init(struct kf_inflight_table *table, unsigned int nr_slots,
		     unsigned int value_size);
void kf_inflight_deinit(struct kf_inflight_table *table);

/* Return the slot of @key, or NULL if @key is not in @table. */
static __always_inline unsigned long *kf_inflight_find(const struct kf_inflight_table *table,
						       unsigned long key)
{
	unsigned long *slot = table->keys + hash_long(key, table->bits) * KF_INFLIGHT_WAYS;
	unsigned int i;

#pragma GCC unroll 16
	for (i = 0; i < KF_INFLIGHT_WAYS; i++) {
		if (READ_ONCE(slot[i]) == key)
			return slot + i;
	}
	return NULL;
}

/*
 * Insert @key, which must not be in @table. Returns its slot, whose value is uninitialized, or NULL
 * if its bucket is full.
 */
unsigned long *kf_inflight_add(struct kf_inflight_table *table, unsigned long key);

static inline void *kf_inflight_get_value(const struct kf_inflight_table *table,
					  const unsigned long *slot)
{
	return table->values + (slot - table->keys) * table->value_size;
}

static inline void kf_inflight_remove(unsigned long *slot)
{
	smp_store_release(slot, 0); /* pairs with the cmpxchg() in kf_inflight_add() */
}

/* Iterate over all slots of @table, including the free ones. */
#define kf_inflight_for_each(slot, table)                                                      \
	for (slot = (table)->keys; slot < (table)->keys + (KF_INFLIGHT_WAYS << (table)->bits); \
	     slot++)

#endif
