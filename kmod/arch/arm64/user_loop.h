/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The fast path of unwind/user.c on arm64: the loop over cached rules. */
#ifndef KF_ARCH_USER_LOOP_H
#define KF_ARCH_USER_LOOP_H

#include <common/arm64/insn_scan.h>

#include "arch.h"
#include "unwind/rule_cache.h"

struct kf_loop_regs {
	unsigned long ip;
	unsigned long sp;
	unsigned long fp;
	unsigned long lr; /* valid only in an interrupted frame */
};

static __always_inline struct kf_loop_regs kf_get_interrupted_loop_regs(const struct pt_regs *regs)
{
	return (struct kf_loop_regs){ regs->pc, regs->sp, regs->regs[29], regs->regs[30] };
}

static __always_inline struct kf_loop_regs kf_get_loop_regs(const u64 *reg_values)
{
	return (struct kf_loop_regs){ reg_values[KFLAME_REG_IP], reg_values[KFLAME_REG_SP],
				      reg_values[KFLAME_REG_FP], reg_values[KFLAME_REG_LR] };
}

/* Return whether @sp is an aligned user address, as kf_run_cached_loop() requires. */
static __always_inline bool kf_loop_accepts_sp(unsigned long sp)
{
	return !(sp & ~kf_get_user_word_mask());
}

/*
 * Append frames to @walk while their rules are cached, and advance @regs. @interrupted means that
 * the IP is not a return address. Returns KFLAME_UNWIND_CONTINUE at a frame that is not cached,
 * KFLAME_UNWIND_LOST_REG if the walk must restart on the slow path, or else the final status.
 *
 * Each base address is masked, and the offsets of all rules in a walk cannot add up to enough to
 * reach bit 55.
 */
static __always_inline enum kflame_unwind_status kf_run_cached_loop(struct kf_walk *walk,
								    struct kf_loop_regs *regs,
								    bool interrupted,
								    u64 generation_tag)
{
	unsigned long mask = kf_get_user_word_mask(), sp = regs->sp & mask, fp = regs->fp, ip;
	u64 key = kf_rule_cache_make_key(regs->ip, interrupted, generation_tag), *next = walk->next,
	    *frames_end = walk->end;
	enum kflame_unwind_status status = KFLAME_UNWIND_CONTINUE;
	struct kf_rule_cache *cache = walk->cache;

	kf_user_access_begin();
	for (;;) {
		const struct kf_cached_rule *rule = kf_rule_cache_get_set(cache, key);
		u64 frame, ip_offset, flags;

		if (unlikely(!kf_cache_set_find(&rule, key, &frame)))
			break;
		kf_load_pair(rule, offsetof(struct kf_cached_rule, ip_offset), &ip_offset, &flags);
		*next++ = frame;
		if (!kf_rule_has_flag(flags, KF_RULE_FRAME_RECORD)) {
			ip = kf_unsafe_read_user_word(sp + ip_offset, 0);
		} else if (likely(!kf_rule_has_flag(flags, KF_RULE_FP))) {
			fp = kf_unsafe_read_user_word(sp + ip_offset, -8);
			ip = kf_unsafe_read_user_word(sp + ip_offset, 0);
		} else if (likely(!kf_rule_has_flag(flags, KF_RULE_SPECIAL) && (fp & mask) == fp &&
				  fp >= sp)) {
			OPTIMIZER_HIDE_VAR(fp);
			sp = fp & mask;
			fp = kf_unsafe_read_user_word(sp + ip_offset, -8);
			ip = kf_unsafe_read_user_word(sp + ip_offset, 0);
		} else if (kf_rule_has_flag(flags, KF_RULE_LEAF)) {
			ip = regs->lr;
		} else {
			bool is_root = kf_rule_has_flag(flags, KF_RULE_ROOT) ||
				       (kf_rule_has_flag(flags, KF_RULE_FP_CHAIN) && !fp);

			status = is_root ? KFLAME_UNWIND_COMPLETE : KFLAME_UNWIND_LOST_REG;
			break;
		}
		sp += flags >> KF_RULE_SIZE_SHIFT;
		key = kf_rule_cache_make_key(ip & ~kf_get_pac_mask(), false, generation_tag);
		if (unlikely(next == frames_end)) {
			status = KFLAME_UNWIND_MAX_STACK;
			break;
		}
	}
	kf_user_access_end();
	*regs = (struct kf_loop_regs){ key - generation_tag, sp, fp };
	walk->next = next;
	return status == KFLAME_UNWIND_CONTINUE && !regs->ip ? KFLAME_UNWIND_LOST_REG : status;
}

/*
 * Convert @from into the cache entry @to, except for its key and frame. Returns false if
 * kf_run_cached_loop() does not support the rule.
 */
static inline bool kf_convert_to_cached_rule(struct kf_cached_rule *to,
					     const struct kflame_rule *from, bool interrupted)
{
	long ip_offset = (long)from->offset + from->ip_slot;
	bool has_frame_record =
		from->fp_slot && from->ip_slot == from->fp_slot + 8 && ip_offset >= 8;

	if (from->kind == KFLAME_RULE_ROOT) {
		to->flags = KF_RULE_ROOT;
		return true;
	}
	if ((from->kind != KFLAME_RULE_REG_OFFSET && from->kind != KFLAME_RULE_FP_CHAIN) ||
	    from->offset < 0 || from->ip_slot > 0 || ip_offset < 0 ||
	    (from->offset | ip_offset) & 7)
		return false;
	to->ip_offset = ip_offset;
	to->flags = (unsigned long)from->offset << KF_RULE_SIZE_SHIFT;
	if (!from->ip_slot) {
		to->flags |= KF_RULE_LEAF;
		return interrupted && from->base_reg == KFLAME_REG_SP &&
		       from->other_reg == KFLAME_REG_LR && !from->fp_slot;
	}
	if (from->base_reg == KFLAME_REG_SP) {
		to->flags |= has_frame_record ? KF_RULE_FRAME_RECORD : 0;
		return has_frame_record || !from->fp_slot;
	}
	to->flags |= from->kind == KFLAME_RULE_FP_CHAIN ? KF_RULE_FP_CHAIN : KF_RULE_FP;
	return from->base_reg == KFLAME_REG_FP && has_frame_record;
}

/* Return the user instruction at @address, or 0 if it is unreadable. */
static inline u32 kf_read_user_insn(void *context, u64 address)
{
	u64 word;

	return kf_read_user_word(address & ~7UL, &word) ? word >> (address & 4) * 8 : 0;
}

/*
 * Return the rule at @address for frame-pointer unwinding. Compilers omit the frame record of a
 * leaf function even with frame pointers enabled.
 */
static inline const struct kflame_rule *kf_get_frame_pointer_rule(u64 address, bool interrupted)
{
	static const struct kflame_rule fp_chain_rule = { .kind = KFLAME_RULE_FP_CHAIN,
							  .base_reg = KFLAME_REG_FP,
							  .offset = 16,
							  .fp_slot = -16,
							  .ip_slot = -8 };
	static const struct kflame_rule leaf_rule = { .kind = KFLAME_RULE_REG_OFFSET,
						      .base_reg = KFLAME_REG_SP,
						      .other_reg = KFLAME_REG_LR };
	struct kflame_insn_scan scan = { .ip = address };

	if (interrupted &&
	    kflame_scan_frame_state(&scan, kf_read_user_insn, NULL) == KFLAME_FRAME_STATE_FRAMELESS)
		return &leaf_rule;
	return &fp_chain_rule;
}

#endif
