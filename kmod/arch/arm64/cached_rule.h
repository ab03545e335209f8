/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The arm64 entry of unwind/rule_cache.h, laid out for two LDP instructions. */
#ifndef KF_ARCH_CACHED_RULE_H
#define KF_ARCH_CACHED_RULE_H

#include <linux/kernel.h>

/*
 * Rule kinds. KF_RULE_FP includes the bits of KF_RULE_FRAME_RECORD, and KF_RULE_SPECIAL those of
 * KF_RULE_FP, so that the common kinds need the fewest tests.
 */
#define KF_RULE_FRAME_RECORD 0x01 /* the caller's FP is saved just below the return address */
#define KF_RULE_FP 0x03 /* the base is the frame pointer, not the stack pointer */
#define KF_RULE_SPECIAL 0x07 /* KF_RULE_LEAF or KF_RULE_ROOT */
#define KF_RULE_LEAF 0x0f /* the return address is in the link register */
#define KF_RULE_ROOT 0x17 /* the frame has no caller */
#define KF_RULE_FP_CHAIN 0x23 /* like KF_RULE_FP, but the root if the frame pointer is 0 */
#define KF_RULE_SIZE_SHIFT 8

struct kf_cached_rule {
	u64 key;
	u64 frame;
	u64 ip_offset; /* offset of the return address from the base register, in bytes */
	u64 flags; /* KF_RULE_* | (offset of the CFA from the base) << KF_RULE_SIZE_SHIFT */
};

/* Test @flags for the highest bit of @kind, which distinguishes that kind. */
static __always_inline bool kf_rule_has_flag(unsigned long flags, const unsigned int kind)
{
	return flags & BIT(ilog2(kind));
}

static __always_inline void kf_cached_rule_copy(struct kf_cached_rule *to,
						const struct kf_cached_rule *from)
{
	to->frame = from->frame;
	to->ip_offset = from->ip_offset;
	to->flags = from->flags;
}

/*
 * Return the byte offset of @key's set in the cache. The index skips the low two bits of @key,
 * because instructions are four bytes long.
 */
static __always_inline size_t kf_get_cache_set_offset(u64 key, size_t nr_sets, size_t set_size)
{
	unsigned long index = key & 4 * (nr_sets - 1);

	/* Otherwise the compiler shifts first, and cannot fold the shift into the later add. */
	OPTIMIZER_HIDE_VAR(index);
	return index * (set_size / 4);
}

/*
 * Load two words at @offset in @rule with one LDP. The compiler would load each separately, at its
 * first use.
 */
static __always_inline void kf_load_pair(const struct kf_cached_rule *rule, const size_t offset,
					 u64 *first, u64 *second)
{
	asm("ldp %0, %1, [%2, %3]"
	    : "=r"(*first), "=r"(*second)
	    : "r"(rule), "i"(offset), "m"(*rule));
}

/*
 * Look up @key like kf_rule_cache_find(), with *@rule already pointing to its set. Also loads
 * @frame, at no extra cost.
 */
static __always_inline bool kf_cache_set_find(const struct kf_cached_rule **rule, u64 key,
					      u64 *frame)
{
	u64 found_key;

	kf_load_pair(*rule, 0, &found_key, frame);
	if (likely(found_key == key))
		return true;
	kf_load_pair(++*rule, 0, &found_key, frame);
	return found_key == key;
}

#endif
