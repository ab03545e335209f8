// SPDX-License-Identifier: GPL-2.0-or-later
/* The pool of preallocated nodes for probes. */
#include <linux/slab.h>

#include "track/pool.h"

/* lockdep can enforce the locking rules of PREEMPT_RT on any kernel. */
#define RT_LOCKING_RULES \
	(IS_ENABLED(CONFIG_PREEMPT_RT) || IS_ENABLED(CONFIG_PROVE_RAW_LOCK_NESTING))

/* Without those rules, the pool is only a fallback for brief allocation failures. */
#define POOL_NODES (RT_LOCKING_RULES ? 4096 : 256)

static void *pop_free_node(struct kf_pool *pool)
{
	struct llist_node *node;
	unsigned long flags;

	raw_spin_lock_irqsave(&pool->lock, flags);
	node = pool->free_list;
	if (node) {
		pool->free_list = node->next;
		WRITE_ONCE(pool->count, pool->count - 1);
	}
	raw_spin_unlock_irqrestore(&pool->lock, flags);
	return node;
}

void kf_pool_put(struct kf_pool *pool, void *unused_node)
{
	struct llist_node *node = unused_node;
	unsigned long flags;

	raw_spin_lock_irqsave(&pool->lock, flags);
	node->next = pool->free_list;
	pool->free_list = node;
	WRITE_ONCE(pool->count, pool->count + 1);
	raw_spin_unlock_irqrestore(&pool->lock, flags);
}

void *kf_pool_get(struct kf_pool *pool)
{
	void *node = NULL;

	/* The handler of a breakpoint kprobe runs in NMI context. */
	if (READ_ONCE(pool->count) <= POOL_NODES && !in_nmi() &&
	    (!RT_LOCKING_RULES || preemptible()))
		node = kmalloc(KF_POOL_NODE_SIZE, GFP_NOWAIT | __GFP_NOWARN);
	node = node ?: pop_free_node(pool);
	return node ? memset(node, 0, KF_POOL_NODE_SIZE) : NULL;
}

bool kf_pool_is_low(const struct kf_pool *pool)
{
	return READ_ONCE(pool->count) < POOL_NODES * 3 / 4;
}

void kf_pool_fill(struct kf_pool *pool)
{
	int nr_missing = POOL_NODES - READ_ONCE(pool->count);

	while (nr_missing-- > 0) {
		void *node = kmalloc(KF_POOL_NODE_SIZE, GFP_KERNEL);

		if (!node)
			return;
		kf_pool_put(pool, node);
	}
}

void kf_pool_init(struct kf_pool *pool)
{
	raw_spin_lock_init(&pool->lock);
	kf_pool_fill(pool);
}

void kf_pool_deinit(struct kf_pool *pool)
{
	while (pool->free_list)
		kfree(pop_free_node(pool));
}
