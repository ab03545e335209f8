/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The per-CPU cache of frames and simple unwind rules, for kernel and user code addresses.
 *
 * The key is the address plus a secret generation tag, which identifies one version of one address
 * space. The tag changes whenever the code does, so entries are never invalidated. A return address
 * has the frame and rule of the preceding byte, so an interrupted address needs a different key and
 * uses the tag's bitwise complement.
 */
#ifndef KF_UNWIND_RULE_CACHE_H
#define KF_UNWIND_RULE_CACHE_H

#include <linux/kernel.h>
#include <linux/ptrace.h>

#include <uapi/kflame.h>

#include "cached_rule.h"

#define KF_RULE_CACHE_BITS 13

struct kf_rule_cache {
	struct kf_cached_rule sets[1 << KF_RULE_CACHE_BITS][2]; /* two ways in one cache line */
};

/* A range of addresses that one unwind table describes. */
struct kf_table_range {
	u64 generation_tag; /* of the address space in which the other members are valid */
	unsigned long start;
	unsigned long size;
	u64 bias; /* frame = address + bias */
	const struct kflame_table *table;
};

/* The output buffer and state of one stack walk. */
struct kf_walk {
	u64 *next; /* where the next frame is written */
	u64 *end; /* end of the frame buffer */
	struct kf_rule_cache *cache;
	const struct pt_regs *user_regs; /* set by kf_user_walk() */
	struct pt_regs *stop_regs; /* interrupted registers at which a kernel walk ended */
	u32 nr_cache_misses; /* cumulative over all walks */
	bool nested; /* interrupts another walk, so it must not modify the cache */
	bool was_slow; /* the walk cost far more than cached steps do */
	bool needs_wakeup; /* wake the ring's reader at once */
	struct kf_table_range last_range; /* of the last cache miss that found a table */
	struct pt_regs entry_regs; /* storage for @user_regs if they are not task_pt_regs() */
};

static __always_inline u64 kf_rule_cache_make_key(unsigned long ip, bool interrupted,
						  u64 generation_tag)
{
	return ip + (interrupted ? ~generation_tag : generation_tag);
}

static __always_inline struct kf_cached_rule *kf_rule_cache_get_set(struct kf_rule_cache *cache,
								    u64 key)
{
	return (void *)cache +
	       kf_get_cache_set_offset(key, ARRAY_SIZE(cache->sets), sizeof(cache->sets[0]));
}

/* Look up @key, and return whether it is cached. If so, *@rule points to its entry. */
static __always_inline bool kf_rule_cache_find(struct kf_rule_cache *cache, u64 key,
					       const struct kf_cached_rule **rule)
{
	*rule = kf_rule_cache_get_set(cache, key);
	if (likely((*rule)->key == key))
		return true;
	return (++*rule)->key == key;
}

/* Overwrite the entry @to. A nested walk sees either no key or a complete rule. */
static __always_inline void kf_rule_cache_store(struct kf_cached_rule *to,
						const struct kf_cached_rule *from)
{
	WRITE_ONCE(to->key, 0);
	barrier();
	kf_cached_rule_copy(to, from);
	barrier();
	WRITE_ONCE(to->key, from->key);
}

/* Insert @rule and evict the older entry of its set. Invalidates pointers from earlier lookups. */
static __always_inline void kf_rule_cache_add(struct kf_rule_cache *cache,
					      const struct kf_cached_rule *rule)
{
	struct kf_cached_rule *set = kf_rule_cache_get_set(cache, rule->key);

	kf_rule_cache_store(&set[1], &set[0]);
	kf_rule_cache_store(&set[0], rule);
}

#endif
