/* SPDX-License-Identifier: GPL-2.0-or-later WITH Linux-syscall-note */
/* The arm64 part of unwind_walk.h: heuristics that unwind code without CFI. */
#ifndef KFLAME_COMMON_ARM64_FALLBACK_H
#define KFLAME_COMMON_ARM64_FALLBACK_H

#include "insn_scan.h"

#define KFLAME_LOAD_SIGRETURN 0xd2801168U /* mov x8, #__NR_rt_sigreturn */
#define KFLAME_SIGFRAME_REGS_OFFSET 312 /* offset of x0 in a signal frame */
#define KFLAME_SIGFRAME_SIZE 4688 /* bytes without extra context; a frame record follows */

/*
 * Returns the instruction at @address, or 0 if it is unreadable. Reads an aligned 8-byte word,
 * which cannot cross the end of a mapping.
 */
static inline __u32 kflame_read_insn(void *fallback, __u64 address)
{
	return kflame_read_code(fallback, address & ~7ULL) >> (address & 4) * 8;
}

/* Returns whether @address is the start of the signal trampoline. */
static inline int kflame_is_sigreturn(struct kflame_fallback *fallback, __u64 address)
{
	return kflame_read_insn(fallback, address) == KFLAME_LOAD_SIGRETURN &&
	       kflame_read_insn(fallback, address + 4) == KFLAME_SVC;
}

/* Returns whether @insn, whose return address is @address, directly calls an empty function. */
static inline int kflame_calls_empty_function(struct kflame_fallback *fallback, __u32 insn,
					      __u64 address)
{
	__u64 callee = kflame_decode_callee(insn, address);
	unsigned int i;

	for (i = 0; callee && i < 8; i++, callee += 4) {
		insn = kflame_read_insn(fallback, callee);
		if (insn == 0xd65f03c0) /* ret */
			return 1;
		/* Only hints, a probe's brk, and a frame record with mov x29, sp may precede it. */
		if ((insn & 0xfffff01f) != 0xd503201f && insn >> 21 != 0x6a1 &&
		    !kflame_accesses_lr_slot(insn) && insn != 0x910003fd)
			break;
	}
	return 0;
}

/*
 * Returns whether the call that returns to @address, or the next call, is to an empty function,
 * which is presumably _Unwind_DebugHook(). See kflame_refine_rule().
 */
static inline int kflame_is_installing_context(struct kflame_fallback *fallback, __u64 address)
{
	unsigned int i;

	if (kflame_calls_empty_function(fallback, kflame_read_insn(fallback, address - 4), address))
		return 1;
	for (i = 0; i < 16; i++, address += 4) {
		__u32 insn = kflame_read_insn(fallback, address);

		if (kflame_is_call(insn))
			return kflame_calls_empty_function(fallback, insn, address + 4);
	}
	return 0;
}

/*
 * Returns whether @address, whose rule is @rule, is the start of glibc's __startcontext(): a root
 * that starts with [bti c;] mov x0, x19.
 */
static inline int kflame_is_start_context(struct kflame_fallback *fallback, __u64 address,
					  const struct kflame_rule *rule)
{
	__u64 code = rule->kind == KFLAME_RULE_ROOT ? kflame_read_code(fallback, address) : 0;

	return (__u32)code == 0xaa1303e0 || code >> 32 == 0xaa1303e0;
}

/*
 * Returns whether @address is a plausible return address. Sets @callee to the target if it follows
 * a direct call, or else to 0.
 */
static inline int kflame_is_return_address(struct kflame_fallback *fallback, __u64 address,
					   __u64 *callee)
{
	__u64 frame;
	__u32 insn;

	*callee = 0;
	if (address & 3 || kflame_get_rule_kind(fallback, address - 1, &frame) < 0)
		return 0;
	/* Interpreters that run as generated code create return addresses without a call. */
	if (frame & KFLAME_FRAME_ADDRESS)
		return 1;
	insn = kflame_read_insn(fallback, address - 4);
	*callee = kflame_decode_callee(insn, address);
	return kflame_is_call(insn) || kflame_is_sigreturn(fallback, address);
}

/*
 * Reads the return address of the frame record at the frame pointer into @address, and sets @callee
 * as kflame_is_return_address() does. Returns whether the record is plausible.
 */
static inline int kflame_read_frame_record(struct kflame_fallback *fallback, __u64 *address,
					   __u64 *callee)
{
	const struct kflame_regs *regs = fallback->regs;
	__u64 fp = regs->r[KFLAME_REG_FP];

	*address = 0;
	*callee = 0;
	if (!kflame_is_reg_valid(regs, KFLAME_REG_FP) || fp & 7 || fp < regs->r[KFLAME_REG_SP] ||
	    !fallback->ops->read_stack(fallback->context, fp + 8, address))
		return 0;
	*address &= ~regs->pac_mask;
	return kflame_is_return_address(fallback, *address, callee);
}

/*
 * Returns whether a call to @callee (0 if unknown) may have led to a function without rules. If
 * @callee has rules, the call created another function's frame, unless @callee is a stub or makes a
 * tail call.
 */
static inline int kflame_is_plausible_callee(struct kflame_fallback *fallback, __u64 callee)
{
	struct kflame_insn_scan scan = { .ip = callee };
	__u64 frame;

	if (!callee || kflame_get_rule_kind(fallback, callee, &frame) == KFLAME_RULE_NONE)
		return 1;
	if (kflame_scan_frame_state(&scan, kflame_read_insn, fallback) ==
	    KFLAME_FRAME_STATE_UNKNOWN)
		return 1;
	return kflame_get_rule_kind(fallback, scan.ip, &frame) == KFLAME_RULE_NONE ||
	       (kflame_read_insn(fallback, scan.ip) & ~0x20U) == 0xd61f0200; /* br x16 or x17 */
}

/*
 * Recomputes the stack pointer if a step without CFI has left it invalid, from the frame pointer
 * and the offset of the frame record in @rule.
 */
static inline void kflame_recover_regs(struct kflame_fallback *fallback,
				       const struct kflame_rule *rule)
{
	struct kflame_regs *regs = fallback->regs;
	__u64 sp = regs->r[KFLAME_REG_FP] - rule->fp_slot - rule->offset, address, callee;

	if (kflame_is_reg_valid(regs, KFLAME_REG_SP) || rule->base_reg != KFLAME_REG_SP ||
	    rule->fp_slot >= 0 || rule->ip_slot != rule->fp_slot + 8 || sp < regs->r[KFLAME_REG_SP])
		return;
	/* A coroutine's return address follows no call, so accept any code address. */
	kflame_read_frame_record(fallback, &address, &callee);
	if (kflame_get_rule_kind(fallback, address, &callee) < 0 && !fallback->code_read_failed)
		return;
	regs->r[KFLAME_REG_SP] = sp;
	regs->valid_mask |= 1ULL << KFLAME_REG_SP;
}

/*
 * Returns whether the IP is in the signal trampoline, which has no CFI, or just past it, as it is
 * during rt_sigreturn.
 */
static inline int kflame_is_in_signal_trampoline(struct kflame_fallback *fallback)
{
	__u64 ip = fallback->regs->r[KFLAME_REG_IP];
	int found = kflame_is_sigreturn(fallback, ip),
	    code_read_failed = fallback->code_read_failed;

	if (!found && fallback->regs->interrupted)
		found = kflame_is_sigreturn(fallback, ip - 4) ||
			kflame_is_sigreturn(fallback, ip - 8);
	fallback->code_read_failed = code_read_failed;
	return found;
}

/*
 * Unwinds from the signal trampoline to the interrupted code. If the stack pointer is invalid,
 * finds the signal frame from the frame record that follows it.
 */
static inline enum kflame_unwind_status
kflame_step_signal_trampoline(struct kflame_fallback *fallback)
{
	struct kflame_regs *regs = fallback->regs;
	__u64 fp = regs->r[KFLAME_REG_FP], sp = regs->r[KFLAME_REG_SP], record_fp, sigframe_fp;

	if (!kflame_is_reg_valid(regs, KFLAME_REG_SP)) {
		sp = fp - KFLAME_SIGFRAME_SIZE;
		if (!fallback->ops->read_stack(fallback->context, fp, &record_fp) ||
		    !fallback->ops->read_stack(fallback->context,
					       sp + KFLAME_SIGFRAME_REGS_OFFSET +
						       8ULL * KFLAME_REG_FP,
					       &sigframe_fp) ||
		    record_fp != sigframe_fp)
			return KFLAME_UNWIND_LOST_REG;
	}
	return kflame_step_signal(fallback->ops, fallback->context, regs,
				  sp + KFLAME_SIGFRAME_REGS_OFFSET);
}

/*
 * Returns the frame state of the interrupted function, by running @scan and then checking the link
 * register. @record_lr is the frame record's return address, and @record_callee is the target of
 * the direct call before it, or 0.
 */
static inline enum kflame_frame_state kflame_find_frame_state(struct kflame_fallback *fallback,
							      struct kflame_insn_scan *scan,
							      __u64 record_lr, __u64 record_callee)
{
	const struct kflame_regs *regs = fallback->regs;
	__u64 lr = regs->r[KFLAME_REG_LR] & ~regs->pac_mask, lr_callee;
	enum kflame_frame_state state = kflame_scan_frame_state(scan, kflame_read_insn, fallback);

	if (state == KFLAME_FRAME_STATE_FRAMED || state == KFLAME_FRAME_STATE_SHADOW_RETURN)
		return state;
	/* If LR is not a return address, the function has saved it and reused the register. */
	if (!kflame_is_reg_valid(regs, KFLAME_REG_LR) ||
	    !kflame_is_return_address(fallback, lr, &lr_callee))
		return KFLAME_FRAME_STATE_FRAMED;
	if (state == KFLAME_FRAME_STATE_FRAMELESS)
		return state;
	scan->is_size_unknown = 1;
	return lr == record_lr ? KFLAME_FRAME_STATE_FRAMED :
				 kflame_infer_state_from_calls(regs->r[KFLAME_REG_IP], lr_callee,
							       record_callee);
}

/*
 * Unwinds by the link register, for a function that @scan found to be frameless. Marks the stack
 * pointer invalid if the size of its stack is unknown.
 */
static inline enum kflame_unwind_status kflame_step_leaf(struct kflame_fallback *fallback,
							 const struct kflame_insn_scan *scan)
{
	__s64 size_above_record =
		scan->ends_at_record ?
			kflame_find_frame_size(scan->ip + 4, kflame_read_insn, fallback) :
			0;
	__s64 size = scan->stack_size + size_above_record;
	int is_exact = !scan->is_size_unknown && (size_above_record || !scan->ends_at_record) &&
		       size >= 0 && size == (__s32)size;
	struct kflame_rule rule = { .kind = KFLAME_RULE_REG_OFFSET,
				    .base_reg = KFLAME_REG_SP,
				    .offset = is_exact ? (__s32)size : 0,
				    .other_reg = KFLAME_REG_LR };
	enum kflame_unwind_status status =
		kflame_step_by_rule(fallback->ops, fallback->context, fallback->regs, &rule);

	if (!is_exact)
		fallback->regs->valid_mask &= ~(1ULL << KFLAME_REG_SP);
	return status;
}

/*
 * Unwinds by the frame record, whose return address is @address. Computes the stack pointer only if
 * the caller has a rule, since only rules need it.
 */
static inline enum kflame_unwind_status kflame_step_frame_record(struct kflame_fallback *fallback,
								 __u64 address)
{
	struct kflame_rule rule = { .kind = KFLAME_RULE_REG_OFFSET, .base_reg = KFLAME_REG_FP };
	enum kflame_unwind_status status;
	__s32 size = 0;
	__u64 frame;

	if (kflame_get_rule_kind(fallback, address - 1, &frame) > KFLAME_RULE_NONE)
		size = (__s32)kflame_find_frame_size(fallback->regs->r[KFLAME_REG_IP],
						     kflame_read_insn, fallback);
	rule.offset = size ? size : 16;
	rule.fp_slot = -rule.offset;
	rule.ip_slot = 8 - rule.offset;
	status = kflame_step_by_rule(fallback->ops, fallback->context, fallback->regs, &rule);
	if (!size)
		fallback->regs->valid_mask &= ~(1ULL << KFLAME_REG_SP);
	return status;
}

/*
 * Unwinds a frame that has no rule, and may change or clear @frame. Returns KFLAME_UNWIND_CONTINUE,
 * or the reason why unwinding stops.
 */
static inline enum kflame_unwind_status kflame_step_without_cfi(struct kflame_fallback *fallback,
								__u64 *frame)
{
	struct kflame_regs *regs = fallback->regs;
	struct kflame_insn_scan scan = { .ip = regs->r[KFLAME_REG_IP] };
	int is_generated = !!(*frame & KFLAME_FRAME_ADDRESS), has_record;
	enum kflame_frame_state state = KFLAME_FRAME_STATE_FRAMED;
	__u64 address, callee;

	if (!is_generated && kflame_is_in_signal_trampoline(fallback)) {
		*frame = regs->interrupted ? *frame : 0;
		return kflame_step_signal_trampoline(fallback);
	}
	if (!regs->interrupted && !kflame_is_return_address(fallback, scan.ip, &callee))
		return kflame_finish_uncalled_frame(fallback, frame);

	has_record = kflame_read_frame_record(fallback, &address, &callee) &&
		     kflame_is_plausible_callee(fallback, callee);
	if (regs->interrupted)
		state = kflame_find_frame_state(fallback, &scan, address, callee);
	has_record &= state == KFLAME_FRAME_STATE_FRAMED;
	if (fallback->code_read_failed && !(is_generated && has_record))
		return KFLAME_UNWIND_NO_TABLE;
	if (state == KFLAME_FRAME_STATE_FRAMELESS)
		return kflame_step_leaf(fallback, &scan);
	if (!has_record)
		return KFLAME_UNWIND_NO_RULE;
	return kflame_check_frame_owner(fallback, is_generated, callee) ?:
		       kflame_step_frame_record(fallback, address);
}

#endif
