/* SPDX-License-Identifier: GPL-2.0-or-later WITH Linux-syscall-note */
/*
 * Unwinds one user frame: by its rule if it has one, or else by validated heuristics (the fallback
 * unwinder). The fallback accepts a stack word as a return address only if it follows a call that
 * could have led to the current frame.
 */
#ifndef KFLAME_COMMON_UNWIND_WALK_H
#define KFLAME_COMMON_UNWIND_WALK_H

#include "unwind_step.h"

#define KFLAME_MAX_LEAF_SIZE 1024 /* bytes; a function without a stack frame is rarely longer */
#define KFLAME_MAX_SCAN_WORDS 256 /* stack words searched for a skipped return address */
#define KFLAME_ENTRY_SP_TOLERANCE 32 /* bytes by which entry code may move the initial SP */

/* State of the fallback unwinder, for a frame that has no rule. */
struct kflame_fallback {
	const struct kflame_unwind_ops *ops;
	void *context;
	struct kflame_regs *regs;
	int code_read_failed; /* some code was unreadable, so a failed check is inconclusive */
};

/* Returns the 8 bytes of code at @address. On failure, sets @code_read_failed and returns 0. */
static inline __u64 kflame_read_code(struct kflame_fallback *fallback, __u64 address)
{
	__u64 word;

	if (fallback->ops->read_code(fallback->context, address, &word))
		return word;
	fallback->code_read_failed = 1;
	return 0;
}

/*
 * Returns the enum kflame_rule_kind at @address and sets @frame, or returns -1 if the lookup fails.
 * A missing unwind table also sets @code_read_failed.
 */
static inline int kflame_get_rule_kind(struct kflame_fallback *fallback, __u64 address,
				       __u64 *frame)
{
	struct kflame_frame_rule frame_rule;
	enum kflame_unwind_status status =
		fallback->ops->find_frame_rule(fallback->context, address, &frame_rule);

	fallback->code_read_failed |= status == KFLAME_UNWIND_NO_TABLE;
	if (status)
		return -1;
	*frame = frame_rule.frame;
	return frame_rule.rule.kind;
}

static inline int kflame_is_between(__u64 low, __u64 address, __u64 high)
{
	return low <= address && address <= high;
}

/*
 * Ends the stack at a return address that follows no call, and returns the final status. The stack
 * is complete if that address has a rule, because a coroutine returns to the first byte of its exit
 * function. Sets @frame to the frame of that byte, or else to 0.
 */
static inline enum kflame_unwind_status
kflame_finish_uncalled_frame(struct kflame_fallback *fallback, __u64 *frame)
{
	__u64 ip = fallback->regs->r[KFLAME_REG_IP];

	if (!fallback->code_read_failed &&
	    kflame_get_rule_kind(fallback, ip, frame) > KFLAME_RULE_NONE)
		return KFLAME_UNWIND_COMPLETE;
	*frame = 0;
	return fallback->code_read_failed ? KFLAME_UNWIND_NO_TABLE : KFLAME_UNWIND_NO_RULE;
}

static inline int kflame_is_return_address(struct kflame_fallback *fallback, __u64 address,
					   __u64 *callee);

/**
 * kflame_check_frame_owner() - check whether the frame pointer may belong to an outer function
 * @fallback: unwinder state, at a frame without a rule
 * @is_generated: whether that frame is in generated code
 * @record_callee: target of the direct call before the frame record's return address, or 0
 *
 * A function that sets no frame pointer inherits its caller's, and a step by that frame pointer
 * would omit the caller. The true return address is then on the stack below the frame record. Stale
 * return addresses may be there too, so only one that is consistent with the current IP counts.
 *
 * Return: KFLAME_UNWIND_CONTINUE if the frame pointer may be used, or else the reason to stop.
 */
static inline enum kflame_unwind_status
kflame_check_frame_owner(struct kflame_fallback *fallback, int is_generated, __u64 record_callee)
{
	const struct kflame_regs *regs = fallback->regs;
	__u64 ip = regs->r[KFLAME_REG_IP], fp = regs->r[KFLAME_REG_FP];
	__u64 slot = regs->r[KFLAME_REG_SP], address, callee, frame;
	/* A copy, so that an unreadable stale address does not set @code_read_failed. */
	struct kflame_fallback probe = *fallback;
	int record_has_rules, saw_indirect_call = 0;
	struct kflame_frame_rule frame_rule;
	enum kflame_unwind_status status;
	unsigned int i;

	if (!kflame_is_reg_valid(regs, KFLAME_REG_SP) ||
	    !fallback->ops->read_stack(fallback->context, fp + 8, &address))
		return KFLAME_UNWIND_CONTINUE;
	record_has_rules = kflame_get_rule_kind(&probe, (address & ~regs->pac_mask) - 1, &frame) >
			   KFLAME_RULE_NONE;
	if (is_generated && !record_has_rules)
		return KFLAME_UNWIND_CONTINUE;

	for (i = 0; i < KFLAME_MAX_SCAN_WORDS && slot < fp; i++, slot += 8) {
		if (!fallback->ops->read_stack(fallback->context, slot, &address))
			continue;
		address &= ~regs->pac_mask;
		status =
			fallback->ops->find_frame_rule(fallback->context, address - 1, &frame_rule);
		if (status == KFLAME_UNWIND_NO_TABLE)
			return status;
		if (status || frame_rule.frame & KFLAME_FRAME_ADDRESS ||
		    !kflame_is_return_address(&probe, address, &callee))
			continue;
		/* Of two functions that start before IP, the later one contains it. */
		if (callee && callee <= ip && !kflame_is_between(callee, record_callee, ip) &&
		    (ip - callee <= KFLAME_MAX_LEAF_SIZE ||
		     (record_callee && record_callee <= ip)) &&
		    kflame_get_rule_kind(&probe, callee, &frame) == KFLAME_RULE_NONE)
			return KFLAME_UNWIND_NO_RULE;
		if (frame_rule.rule.kind != KFLAME_RULE_NONE) {
			/* An indirect call below a function that has a frame pointer. */
			saw_indirect_call |= !callee;
			if (saw_indirect_call && frame_rule.rule.base_reg == KFLAME_REG_FP)
				return KFLAME_UNWIND_NO_RULE;
		} else if (!callee && !record_callee && record_has_rules) {
			/* V8's JSEntry, a caller in every sample, saves such an address. */
			if (regs->interrupted)
				return KFLAME_UNWIND_NO_RULE;
		} else if (!callee && record_callee &&
			   address - record_callee <= KFLAME_MAX_LEAF_SIZE &&
			   !kflame_is_between(record_callee, ip, address)) {
			return KFLAME_UNWIND_NO_RULE;
		}
	}
	return KFLAME_UNWIND_CONTINUE;
}

/*
 * Each architecture defines:
 *
 * - kflame_step_without_cfi(fallback, frame), which unwinds a frame that has no rule, and may
 *   change or clear @frame;
 * - kflame_recover_regs(fallback, rule), which recomputes the registers that such a step lost and
 *   that @rule needs;
 * - kflame_is_installing_context() and kflame_is_start_context(), for kflame_refine_rule().
 */
#if defined(__aarch64__)
#include "arm64/fallback.h"
#elif defined(__x86_64__)
#include "x86/fallback.h"
#else
#error "unsupported architecture: kflame requires x86-64 or arm64"
#endif

/* Returns whether @ip may be a return address at the start of a function. */
static inline int kflame_may_return_to_function(__u64 ip, int interrupted)
{
	return !interrupted && !(ip & 15);
}

/*
 * Corrects @frame_rule where the CFI at kflame_get_lookup_pc() would give a wrong caller. The
 * result depends only on the IP and on @regs->interrupted, so it may be cached. If the code that
 * determines it is unreadable, the rule becomes KFLAME_RULE_UNSUPPORTED, which is never cached.
 *
 * libgcc resumes at a landing pad by overwriting the saved registers and the return address of a
 * function with KFLAME_RULE_EH_RETURN. That happens in the second-to-last call before its epilogue;
 * the last call is to the empty _Unwind_DebugHook(). The rule is valid during every other call.
 *
 * makecontext() uses the first byte of __start_context() as a return address, so the byte before it
 * may belong to an unrelated function.
 */
static inline void kflame_refine_rule(const struct kflame_unwind_ops *ops, void *context,
				      struct kflame_regs *regs,
				      struct kflame_frame_rule *frame_rule)
{
	struct kflame_fallback fallback = { ops, context, regs, 0 };
	__u64 ip = regs->r[KFLAME_REG_IP];
	struct kflame_frame_rule next;

	if (frame_rule->rule.kind == KFLAME_RULE_EH_RETURN) {
		int is_invalid = regs->interrupted || kflame_is_installing_context(&fallback, ip);

		frame_rule->rule.kind = is_invalid || fallback.code_read_failed ?
						KFLAME_RULE_UNSUPPORTED :
						KFLAME_RULE_REG_OFFSET;
	} else if (kflame_may_return_to_function(ip, regs->interrupted) &&
		   frame_rule->rule.kind > KFLAME_RULE_ROOT &&
		   !ops->find_frame_rule(context, ip, &next) &&
		   kflame_is_start_context(&fallback, ip, &next.rule)) {
		*frame_rule =
			(struct kflame_frame_rule){ next.frame, { .kind = KFLAME_RULE_ROOT } };
	} else if (fallback.code_read_failed) {
		frame_rule->rule.kind = KFLAME_RULE_UNSUPPORTED;
	}
}

/**
 * kflame_unwind_frame() - unwind from a frame to its caller
 * @ops: callbacks that access the process
 * @context: passed to @ops
 * @regs: registers of the frame; updated to those of the caller
 * @frame_rule: frame and rule at kflame_get_lookup_pc(). On return, its frame is the one to record,
 *	or 0 if none is to be recorded.
 * @initial_sp: stack pointer with which the process started
 *
 * Return: KFLAME_UNWIND_CONTINUE, or the reason why unwinding stops.
 */
static inline enum kflame_unwind_status kflame_unwind_frame(const struct kflame_unwind_ops *ops,
							    void *context, struct kflame_regs *regs,
							    struct kflame_frame_rule *frame_rule,
							    __u64 initial_sp)
{
	struct kflame_fallback fallback = { ops, context, regs, 0 };

	kflame_refine_rule(ops, context, regs, frame_rule);
	/* Omit the signal trampoline as a caller: it did not call the signal handler. */
	if (frame_rule->rule.kind == KFLAME_RULE_SIGNAL && !regs->interrupted)
		frame_rule->frame = 0;
	if (frame_rule->rule.kind != KFLAME_RULE_NONE) {
		kflame_recover_regs(&fallback, &frame_rule->rule);
		return kflame_step_by_rule(ops, context, regs, &frame_rule->rule);
	}

	/* A loader's entry code has no rules, but no other code runs this near the initial SP. */
	if (regs->r[KFLAME_REG_SP] - initial_sp + KFLAME_ENTRY_SP_TOLERANCE <=
	    2 * KFLAME_ENTRY_SP_TOLERANCE)
		return KFLAME_UNWIND_COMPLETE;
	return kflame_step_without_cfi(&fallback, &frame_rule->frame);
}

#endif
