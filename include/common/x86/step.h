/* SPDX-License-Identifier: GPL-2.0-or-later WITH Linux-syscall-note */
/* The x86-64 part of unwind_step.h. */
#ifndef KFLAME_COMMON_X86_STEP_H
#define KFLAME_COMMON_X86_STEP_H

/*
 * Restores all registers from the signal context at @sigcontext. Returns KFLAME_UNWIND_CONTINUE, or
 * KFLAME_UNWIND_BAD_STACK if the IP or SP is unreadable.
 */
static inline enum kflame_unwind_status kflame_step_signal(const struct kflame_unwind_ops *ops,
							   void *context, struct kflame_regs *regs,
							   __u64 sigcontext)
{
	static const __u8 sigcontext_regs[KFLAME_NR_REGS] = { 8, 9, 10, 11, 12, 13, 14, 15, 5,
							      4, 6, 3,	1,  0,	2,  7,	16 };
	unsigned int i;

	for (i = 0; i < KFLAME_NR_REGS; i++)
		kflame_restore_reg(ops, context, regs, sigcontext_regs[i], sigcontext + 8ULL * i);
	regs->interrupted = 1;
	if (!kflame_is_reg_valid(regs, KFLAME_REG_IP) || !kflame_is_reg_valid(regs, KFLAME_REG_SP))
		return KFLAME_UNWIND_BAD_STACK;
	return KFLAME_UNWIND_CONTINUE;
}

/*
 * Restores the callee-saved registers by @rule, for a frame whose CFA is @cfa. An unreadable slot
 * only invalidates its register, which the outer frames may not need.
 */
static inline void kflame_restore_saved_regs(const struct kflame_unwind_ops *ops, void *context,
					     struct kflame_regs *regs,
					     const struct kflame_rule *rule, __u64 cfa)
{
	__u64 fp = regs->r[KFLAME_REG_FP];
	__u32 old_valid_mask = regs->valid_mask, has_fp = kflame_is_reg_valid(regs, KFLAME_REG_FP);
	/* GCC's CFI keeps the FP-relative slots in effect after the epilogue has restored them. */
	int are_restored = has_fp && (fp < regs->r[KFLAME_REG_SP] || fp >= cfa);
	unsigned int i;

	regs->valid_mask = 1U << KFLAME_REG_IP | 1U << KFLAME_REG_SP;
	for (i = 0; i < KFLAME_NR_SAVED; i++) {
		unsigned int reg = kflame_get_saved_reg(i), from_fp = rule->from_fp >> i & 1;

		if (from_fp ? are_restored : !rule->saved[i])
			regs->valid_mask |= old_valid_mask & 1U << reg;
		else if (rule->saved[i] != KFLAME_SAVED_LOST && (!from_fp || has_fp))
			kflame_restore_reg(ops, context, regs, reg,
					   (from_fp ? fp : cfa) + 8LL * rule->saved[i]);
	}
}

/* Updates @regs to those of the caller by @rule. See unwind_step.h. */
static inline enum kflame_unwind_status kflame_step_by_rule(const struct kflame_unwind_ops *ops,
							    void *context, struct kflame_regs *regs,
							    const struct kflame_rule *rule)
{
	int is_ip_in_reg = rule->kind == KFLAME_RULE_IN_REG,
	    is_indexed = rule->kind == KFLAME_RULE_INDEXED;
	__u64 cfa = regs->r[rule->base_reg] + rule->offset, ip = regs->r[rule->other_reg];

	if (rule->kind == KFLAME_RULE_ROOT)
		return KFLAME_UNWIND_COMPLETE;
	if (rule->kind == KFLAME_RULE_UNSUPPORTED)
		return KFLAME_UNWIND_UNSUPPORTED_RULE;
	if (!kflame_is_reg_valid(regs, rule->base_reg) ||
	    ((is_ip_in_reg || is_indexed) && !kflame_is_reg_valid(regs, rule->other_reg)))
		return KFLAME_UNWIND_LOST_REG;

	switch (rule->kind) {
	case KFLAME_RULE_SIGNAL:
		return kflame_step_signal(ops, context, regs, cfa);
	case KFLAME_RULE_DEREF:
	case KFLAME_RULE_INDEXED:
		if (!ops->read_stack(context, cfa + (is_indexed ? 8 * regs->r[rule->other_reg] : 0),
				     &cfa))
			return KFLAME_UNWIND_BAD_STACK;
		cfa += rule->addend;
		break;
	case KFLAME_RULE_PLT:
		cfa += (int)(regs->r[KFLAME_REG_IP] & 15) >= rule->addend ? 8 : 0;
		break;
	case KFLAME_RULE_CLONE:
		if (kflame_is_reg_valid(regs, KFLAME_REG_AX) && !regs->r[KFLAME_REG_AX])
			return KFLAME_UNWIND_COMPLETE;
		break;
	case KFLAME_RULE_FP_CHAIN:
		if (!regs->r[rule->base_reg])
			return KFLAME_UNWIND_COMPLETE;
		break;
	}

	if (cfa < regs->r[KFLAME_REG_SP] + (is_ip_in_reg ? 0 : 8) ||
	    (!is_ip_in_reg && !ops->read_stack(context, cfa - 8, &ip)))
		return rule->kind == KFLAME_RULE_FP_CHAIN ? KFLAME_UNWIND_NO_RULE :
							    KFLAME_UNWIND_BAD_STACK;
	kflame_restore_saved_regs(ops, context, regs, rule, cfa);
	regs->r[KFLAME_REG_IP] = ip;
	regs->r[KFLAME_REG_SP] = cfa;
	regs->interrupted = 0;
	return KFLAME_UNWIND_CONTINUE;
}

#endif
