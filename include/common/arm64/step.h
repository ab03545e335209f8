/* SPDX-License-Identifier: GPL-2.0-or-later WITH Linux-syscall-note */
/*
 * The arm64 part of unwind_step.h. A frame record does not give the size of its frame, so the stack
 * pointer can be marked invalid. Its value is then a lower bound.
 */
#ifndef KFLAME_COMMON_ARM64_STEP_H
#define KFLAME_COMMON_ARM64_STEP_H

#define KFLAME_SVC 0xd4000001U /* svc #0 */

/*
 * Restores all registers from the array at @sigcontext, which is in DWARF order. Returns
 * KFLAME_UNWIND_CONTINUE, or KFLAME_UNWIND_BAD_STACK if the IP or SP is unreadable.
 */
static inline enum kflame_unwind_status kflame_step_signal(const struct kflame_unwind_ops *ops,
							   void *context, struct kflame_regs *regs,
							   __u64 sigcontext)
{
	unsigned int i;

	for (i = 0; i < KFLAME_NR_REGS; i++)
		kflame_restore_reg(ops, context, regs, i, sigcontext + 8ULL * i);
	regs->interrupted = 1;
	if (!kflame_is_reg_valid(regs, KFLAME_REG_IP) || !kflame_is_reg_valid(regs, KFLAME_REG_SP))
		return KFLAME_UNWIND_BAD_STACK;
	return KFLAME_UNWIND_CONTINUE;
}

/* Returns whether a system call returned 0 at most one instruction before the IP. */
static inline int kflame_is_clone_child(const struct kflame_unwind_ops *ops, void *context,
					const struct kflame_regs *regs)
{
	__u64 code;

	return kflame_is_reg_valid(regs, KFLAME_REG_X0) && !regs->r[KFLAME_REG_X0] &&
	       ops->read_code(context, regs->r[KFLAME_REG_IP] - 8, &code) &&
	       ((__u32)code == KFLAME_SVC || code >> 32 == KFLAME_SVC);
}

/*
 * Returns the mask of registers that are valid after a step by @rule, before it loads the frame
 * pointer from the stack.
 */
static inline __u64 kflame_get_preserved_regs(const struct kflame_regs *regs,
					      const struct kflame_rule *rule)
{
	__u64 restored_mask = 1ULL << KFLAME_REG_IP | 1ULL << KFLAME_REG_SP;

	/* The caller of a frameless leaf may keep its own return address in any register. */
	if (rule->base_reg == KFLAME_REG_SP && !rule->offset && !rule->ip_slot)
		return restored_mask |
		       (regs->valid_mask & ~(1ULL << KFLAME_REG_LR | 1ULL << rule->other_reg));
	return restored_mask | (regs->valid_mask & 1ULL << KFLAME_REG_FP);
}

/* Updates @regs to those of the caller by @rule. See unwind_step.h. */
static inline enum kflame_unwind_status kflame_step_by_rule(const struct kflame_unwind_ops *ops,
							    void *context, struct kflame_regs *regs,
							    const struct kflame_rule *rule)
{
	__u64 cfa = regs->r[rule->base_reg] + rule->offset, ip = regs->r[rule->other_reg];

	if (rule->kind == KFLAME_RULE_ROOT)
		return KFLAME_UNWIND_COMPLETE;
	if (rule->kind == KFLAME_RULE_UNSUPPORTED)
		return KFLAME_UNWIND_UNSUPPORTED_RULE;
	if (!kflame_is_reg_valid(regs, rule->base_reg))
		return KFLAME_UNWIND_LOST_REG;

	switch (rule->kind) {
	case KFLAME_RULE_SIGNAL:
		return kflame_step_signal(ops, context, regs, cfa);
	case KFLAME_RULE_DEREF:
		if (!ops->read_stack(context, cfa, &cfa))
			return KFLAME_UNWIND_BAD_STACK;
		cfa += rule->addend;
		break;
	case KFLAME_RULE_CLONE:
		if (kflame_is_clone_child(ops, context, regs))
			return KFLAME_UNWIND_COMPLETE;
		break;
	case KFLAME_RULE_FP_CHAIN:
		if (!regs->r[rule->base_reg])
			return KFLAME_UNWIND_COMPLETE;
		break;
	}

	if (!rule->ip_slot && !kflame_is_reg_valid(regs, rule->other_reg))
		return KFLAME_UNWIND_LOST_REG;
	/* A process starts with a return address of 0, and its CFI may not mark it as a root. */
	if (!rule->ip_slot && !ip)
		return KFLAME_UNWIND_COMPLETE;
	if (cfa < regs->r[KFLAME_REG_SP] + (rule->ip_slot ? 8 : 0) ||
	    (rule->ip_slot && !ops->read_stack(context, cfa + rule->ip_slot, &ip)))
		return rule->kind == KFLAME_RULE_FP_CHAIN ? KFLAME_UNWIND_NO_RULE :
							    KFLAME_UNWIND_BAD_STACK;
	regs->valid_mask = kflame_get_preserved_regs(regs, rule);
	if (rule->fp_slot == KFLAME_SAVED_LOST)
		regs->valid_mask &= ~(1ULL << KFLAME_REG_FP);
	else if (rule->fp_slot)
		kflame_restore_reg(ops, context, regs, KFLAME_REG_FP, cfa + rule->fp_slot);
	regs->r[KFLAME_REG_IP] = ip & ~regs->pac_mask;
	regs->r[KFLAME_REG_SP] = cfa;
	regs->interrupted = 0;
	return KFLAME_UNWIND_CONTINUE;
}

#endif
