/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The x86-64 entry of unwind/rule_cache.h. */
#ifndef KF_ARCH_CACHED_RULE_H
#define KF_ARCH_CACHED_RULE_H

#include <linux/kernel.h>

enum kf_step {
	KF_STEP_SP, /* the CFA is the stack pointer plus the offset */
	KF_STEP_FP, /* the CFA is the frame pointer plus the offset */
	KF_STEP_FP_CHAIN, /* like KF_STEP_FP, but the root if the frame pointer is 0 */
	KF_STEP_ROOT, /* the frame has no caller */
	KF_STEP_REGS, /* a struct pt_regs is at the stack pointer plus the offset */
	KF_STEP_SLOW, /* the step requires the kernel's unwinder */
};

struct kf_cached_rule {
	u64 key;
	u64 frame;
	/* @offset if only the stack pointer changes, as in most frames; else LONG_MIN. */
	long fast_offset;
	s32 offset; /* in bytes from the register that @step selects */
	s16 fp_offset; /* offset of the caller's saved FP from the CFA, or 0 if FP is unchanged */
	u8 step; /* enum kf_step */
};

static __always_inline void kf_cached_rule_copy(struct kf_cached_rule *to,
						const struct kf_cached_rule *from)
{
	to->frame = from->frame;
	to->fast_offset = from->fast_offset;
	to->offset = from->offset;
	to->fp_offset = from->fp_offset;
	to->step = from->step;
}

/*
 * Return the byte offset of @key's set in the cache. The low bits alone would be a poor index,
 * because similar functions have their calls at the same offsets from aligned addresses.
 */
static __always_inline size_t kf_get_cache_set_offset(u64 key, size_t nr_sets, size_t set_size)
{
	return (u32)key * 0x61c88647U / (BIT_ULL(32) / nr_sets) * set_size;
}

#endif
