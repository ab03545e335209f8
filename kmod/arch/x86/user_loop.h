/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The fast path of unwind/user.c on x86-64: the loop over cached rules. */
#ifndef KF_ARCH_USER_LOOP_H
#define KF_ARCH_USER_LOOP_H

#include "arch.h"
#include "unwind/rule_cache.h"

struct kf_loop_regs {
	unsigned long ip;
	unsigned long sp;
	unsigned long fp;
};

static __always_inline struct kf_loop_regs kf_get_interrupted_loop_regs(const struct pt_regs *regs)
{
	return (struct kf_loop_regs){ regs->ip, regs->sp, regs->bp };
}

static __always_inline struct kf_loop_regs kf_get_loop_regs(const u64 *reg_values)
{
	return (struct kf_loop_regs){ reg_values[KFLAME_REG_IP], reg_values[KFLAME_REG_SP],
				      reg_values[KFLAME_REG_FP] };
}

/* Return whether @sp - 8 is an aligned user address, as kf_run_cached_loop() requires. */
static __always_inline bool kf_loop_accepts_sp(unsigned long sp)
{
	return !((sp - 8) & ~kf_get_user_word_mask());
}

static __always_inline bool kf_is_root_frame(const struct kf_cached_rule *rule, unsigned long fp)
{
	return rule->step == KF_STEP_ROOT || (rule->step == KF_STEP_FP_CHAIN && !fp);
}

/*
 * Append frames to @walk while their rules are cached, and advance @regs. @interrupted means that
 * the IP is not a return address. Returns KFLAME_UNWIND_CONTINUE at a frame that is not cached,
 * KFLAME_UNWIND_LOST_REG if the walk must restart on the slow path, or else the final status.
 *
 * The masks confine the reads to user memory even after a mispredicted branch.
 */
static __always_inline enum kflame_unwind_status kf_run_cached_loop(struct kf_walk *walk,
								    struct kf_loop_regs *regs,
								    bool interrupted,
								    u64 generation_tag)
{
	unsigned long fp = regs->fp, ip_slot = regs->sp - 8, mask = kf_get_user_word_mask();
	u64 key = kf_rule_cache_make_key(regs->ip, interrupted, generation_tag),
	    *frames_end = walk->end;
	enum kflame_unwind_status status = KFLAME_UNWIND_CONTINUE;
	struct kf_rule_cache *cache = walk->cache;
	long i = walk->next - frames_end;
	const struct kf_cached_rule *rule;

	kf_user_access_begin();
	while (likely(kf_rule_cache_find(cache, key, &rule))) {
		frames_end[i] = rule->frame;
		ip_slot += rule->fast_offset;
		if (unlikely((long)ip_slot < 0)) {
			unsigned long previous_slot = ip_slot & mask;

			ip_slot =
				(rule->step == KF_STEP_SP ? previous_slot : fp - 8) + rule->offset;
			if (rule->step != KF_STEP_SP && (rule->step > KF_STEP_FP_CHAIN ||
							 ip_slot <= previous_slot || fp & ~mask)) {
				status = kf_is_root_frame(rule, fp) ? KFLAME_UNWIND_COMPLETE :
								      KFLAME_UNWIND_LOST_REG;
				i++;
				break;
			}
			if (rule->fp_offset)
				fp = kf_unsafe_read_user_word((ip_slot + 8 + rule->fp_offset) &
							      mask);
		}
		ip_slot &= mask;
		key = kf_rule_cache_make_key(kf_unsafe_read_user_word(ip_slot), false,
					     generation_tag);
		if (unlikely(!++i)) {
			status = KFLAME_UNWIND_MAX_STACK;
			break;
		}
	}
	kf_user_access_end();
	*regs = (struct kf_loop_regs){ key - generation_tag, ip_slot + 8, fp };
	walk->next = frames_end + i;
	return status == KFLAME_UNWIND_CONTINUE && !regs->ip ? KFLAME_UNWIND_LOST_REG : status;
}

/*
 * Convert @from into the cache entry @to, except for its key and frame. Returns false if
 * kf_run_cached_loop() does not support the rule.
 */
static inline bool kf_convert_to_cached_rule(struct kf_cached_rule *to,
					     const struct kflame_rule *from, bool interrupted)
{
	to->offset = from->offset;
	to->fp_offset = 8 * from->saved[0];
	if (from->kind == KFLAME_RULE_ROOT)
		to->step = KF_STEP_ROOT;
	else if ((from->kind != KFLAME_RULE_REG_OFFSET && from->kind != KFLAME_RULE_FP_CHAIN) ||
		 from->from_fp & 1 || from->saved[0] == KFLAME_SAVED_LOST || from->offset & 7)
		return false;
	else if (from->base_reg == KFLAME_REG_SP && from->offset > 0)
		to->step = KF_STEP_SP;
	else if (from->base_reg == KFLAME_REG_FP)
		to->step = from->kind == KFLAME_RULE_FP_CHAIN ? KF_STEP_FP_CHAIN : KF_STEP_FP;
	else
		return false;
	to->fast_offset = to->step == KF_STEP_SP && !to->fp_offset ? to->offset : LONG_MIN;
	return true;
}

/* Return the rule for frame-pointer unwinding, which is the same at every @address. */
static inline const struct kflame_rule *kf_get_frame_pointer_rule(u64 address, bool interrupted)
{
	static const struct kflame_rule fp_chain_rule = { .kind = KFLAME_RULE_FP_CHAIN,
							  .base_reg = KFLAME_REG_FP,
							  .offset = 16,
							  .saved = { -2 } };

	return &fp_chain_rule;
}

#endif
