/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A pool of small nodes for probes, which must not call the allocator on PREEMPT_RT. */
#ifndef KF_TRACK_POOL_H
#define KF_TRACK_POOL_H

#include <linux/llist.h>
#include <linux/spinlock.h>

#define KF_POOL_NODE_SIZE 128

struct kf_pool {
	raw_spinlock_t lock; /* protects the members below */
	unsigned int count; /* number of nodes in @free_list */
	struct llist_node *free_list;
};

void kf_pool_init(struct kf_pool *pool);
void kf_pool_deinit(struct kf_pool *pool);
/* Refill @pool as far as memory allows. Sleeps. */
void kf_pool_fill(struct kf_pool *pool);
/* Return whether @pool is less than three quarters full. */
bool kf_pool_is_low(const struct kf_pool *pool);

/*
 * Return KF_POOL_NODE_SIZE zeroed bytes, or NULL. Does not sleep. The caller must not hold a raw
 * spinlock.
 */
void *kf_pool_get(struct kf_pool *pool);
/* Add a node that a probe did not use to @pool. Outside probes, a node may be freed by kfree(). */
void kf_pool_put(struct kf_pool *pool, void *unused_node);

#endif
