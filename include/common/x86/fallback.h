/* SPDX-License-Identifier: GPL-2.0-or-later WITH Linux-syscall-note */
/* The x86-64 part of unwind_walk.h: heuristics that unwind code without CFI. */
#ifndef KFLAME_COMMON_X86_FALLBACK_H
#define KFLAME_COMMON_X86_FALLBACK_H

/* Machine code, as little-endian integers. */
#define KFLAME_ENDBR64 0xfa1e0ff3U
#define KFLAME_PUSH_FP 0x55
#define KFLAME_MOV_SP_FP 0xe58948
#define KFLAME_MOV_SP_FP_LOAD 0xec8b48 /* alternative encoding, which HotSpot emits */
#define KFLAME_CALL 0xe8
#define KFLAME_RET_POP 0xc2 /* ret $n */
#define KFLAME_START_CONTEXT 0x48243c8b48dc8948ULL /* mov %rbx, %rsp; mov (%rsp), %rdi; test */
#define KFLAME_SUB_8_SP 0x08ec8348U
#define KFLAME_RET 0xc3
#define KFLAME_SIGRETURN 0x0f0000000fc0c748ULL /* mov $15, %rax; the start of syscall */

#define KFLAME_PROLOGUE_SIZE 40 /* maximum bytes before a prologue sets the frame pointer */
/* KFLAME_PROLOGUE_SIZE for code with a runtime's entry checks, such as V8's interpreter. */
#define KFLAME_ENTRY_CHECK_SIZE 192
#define KFLAME_SIGCONTEXT_OFFSET 40 /* offset of the sigcontext in a ucontext */

/* Returns the first bytes of the function at @address, after any endbr64. */
static inline __u64 kflame_read_entry_code(struct kflame_fallback *fallback, __u64 address)
{
	__u64 code = kflame_read_code(fallback, address);

	return (__u32)code == KFLAME_ENDBR64 ? code >> 32 : code;
}

/*
 * Searches @length bytes of code at @address for @pattern, which has @size (1 to 4) bytes. Returns
 * the offset of the first match, or -1.
 */
static inline int kflame_find_code(struct kflame_fallback *fallback, __u64 address, int length,
				   __u32 pattern, unsigned int size)
{
	__u64 code = 0;
	int offset;

	for (offset = 0; offset < length; offset++, code >>= 8) {
		if (!(offset & 3))
			code = kflame_read_code(fallback, address + offset);
		if ((code & ((1ULL << 8 * size) - 1)) == pattern)
			return offset;
	}
	return -1;
}

/* Returns the target of the direct call at @address, or 0 if there is no such call to code. */
static inline __u64 kflame_get_call_target(struct kflame_fallback *fallback, __u64 address)
{
	__u64 code = kflame_read_code(fallback, address), target = address + 5 + (__s32)(code >> 8),
	      frame;

	return (code & 0xff) == KFLAME_CALL && kflame_get_rule_kind(fallback, target, &frame) >= 0 ?
		       target :
		       0;
}

/*
 * Returns whether the code at @address matches
 * [endbr64;] [push %rbp; mov %rsp, %rbp;] [nop or a probe's int3;] [pop %rbp;] ret.
 */
static inline int kflame_is_empty_function(struct kflame_fallback *fallback, __u64 address)
{
	__u64 code;

	address += (__u32)kflame_read_code(fallback, address) == KFLAME_ENDBR64 ? 4 : 0;
	code = kflame_read_code(fallback, address);
	code >>= (__u32)code == ((__u32)KFLAME_MOV_SP_FP << 8 | KFLAME_PUSH_FP) ? 32 : 0;
	code >>= (code & 0xff) == 0x90 || (code & 0xff) == 0xcc ? 8 : 0;
	code >>= (code & 0xff) == 0x5d ? 8 : 0;
	return (code & 0xff) == KFLAME_RET;
}

/*
 * Returns whether the call that returns to @address, or the next call, is to an empty function,
 * which is presumably _Unwind_DebugHook(). See kflame_refine_rule().
 */
static inline int kflame_is_installing_context(struct kflame_fallback *fallback, __u64 address)
{
	__u64 target = kflame_get_call_target(fallback, address - 5), limit = address + 48;
	int offset;

	if (target && kflame_is_empty_function(fallback, target))
		return 1;
	for (target = 0; !target; address += offset + 1) {
		offset =
			kflame_find_code(fallback, address, (int)(limit - address), KFLAME_CALL, 1);
		if (offset < 0)
			return 0;
		target = kflame_get_call_target(fallback, address + offset);
	}
	return kflame_is_empty_function(fallback, target);
}

/*
 * Returns whether @address is the start of glibc's __start_context(). @rule, the rule at @address,
 * excludes most addresses without a read of their code.
 */
static inline int kflame_is_start_context(struct kflame_fallback *fallback, __u64 address,
					  const struct kflame_rule *rule)
{
	__u64 code;

	if (rule->kind != KFLAME_RULE_ROOT &&
	    (rule->base_reg != KFLAME_REG_SP || rule->offset != 8))
		return 0;
	code = kflame_read_code(fallback, address);
	if ((__u32)code == KFLAME_ENDBR64)
		code = kflame_read_code(fallback, address + 4);
	return code == KFLAME_START_CONTEXT;
}

/* Returns the length of the indirect call at the start of @code, or 0 if there is none. */
static inline unsigned int kflame_get_indirect_call_length(__u64 code)
{
	unsigned int mod = code >> 14 & 3, rm = code >> 8 & 7, sib = mod != 3 && rm == 4;

	if ((code & 0x38ff) != 0x10ff)
		return 0;
	if (mod == 2 || (mod == 0 && (sib ? code >> 16 & 7 : rm) == 5))
		return 6 + sib;
	return 2 + sib + (mod == 1);
}

/* Returns whether the 8 bytes of @code end with an indirect call. */
static inline int kflame_ends_in_indirect_call(__u64 code)
{
	unsigned int length;

	for (length = 2; length < 8; length++)
		if (kflame_get_indirect_call_length(code >> (64 - 8 * length)) == length)
			return 1;
	return 0;
}

/*
 * Returns whether @address is the start of a signal trampoline; musl's has no CFI. The address may
 * be unmapped, so a failed read does not set @code_read_failed.
 */
static inline int kflame_is_sigreturn(struct kflame_fallback *fallback, __u64 address)
{
	__u64 code;

	return fallback->ops->read_code(fallback->context, address, &code) &&
	       code == KFLAME_SIGRETURN;
}

/*
 * Returns whether @address is a plausible return address. Sets @callee to the target if it follows
 * a direct call, or else to 0.
 */
static inline int kflame_is_return_address(struct kflame_fallback *fallback, __u64 address,
					   __u64 *callee)
{
	__u64 code, frame;
	int kind = kflame_get_rule_kind(fallback, address - 1, &frame);

	*callee = 0;
	if (kind < 0 || kind == KFLAME_RULE_SIGNAL)
		return kind >= 0;
	/* Interpreters that run as generated code push return addresses without a call. */
	if (frame & KFLAME_FRAME_ADDRESS)
		return 1;
	code = kflame_read_code(fallback, address - 8);
	if ((code >> 24 & 0xff) == 0xe8 &&
	    kflame_get_rule_kind(fallback, address + (__s32)(code >> 32), &frame) >= 0) {
		*callee = address + (__s32)(code >> 32);
		return 1;
	}
	return kflame_ends_in_indirect_call(code) || kflame_is_sigreturn(fallback, address);
}

/*
 * Returns whether the stack address @slot holds a plausible return address for a function without
 * rules. Sets @callee to that function if it was called directly, or else to 0.
 */
static inline int kflame_is_return_slot(struct kflame_fallback *fallback, __u64 slot, __u64 *callee)
{
	__u64 address, frame, code;

	*callee = 0;
	if (!fallback->ops->read_stack(fallback->context, slot, &address) ||
	    !kflame_is_return_address(fallback, address, callee))
		return 0;
	if (!*callee || kflame_get_rule_kind(fallback, *callee, &frame) == KFLAME_RULE_NONE)
		return 1;

	/*
	 * The callee has rules, so the slot is another frame's, unless the callee starts with a
	 * jump.
	 */
	code = kflame_read_entry_code(fallback, *callee);
	code >>= (code & 0xff) == 0xf2 ? 8 : 0;
	*callee = 0;
	return (code & 0xffff) == 0x25ff || (code & 0xff) == 0xe9;
}

/*
 * Determines whether @top_value, the word at the stack pointer, is the live return address or a
 * stale one. It follows a call to @callee, which is 0 if unknown. @record_callee and the result are
 * as for kflame_get_frameless_cfa_offset().
 */
static inline int kflame_classify_stack_top(struct kflame_fallback *fallback, __u64 top_value,
					    __u64 callee, __u64 record_callee)
{
	__u64 ip = fallback->regs->r[KFLAME_REG_IP], frame;
	int has_entry_alignment = (fallback->regs->r[KFLAME_REG_SP] & 15) == 8;

	/* Of two functions that start before IP, the later one contains it. */
	if (callee && ip - callee <= KFLAME_MAX_LEAF_SIZE &&
	    !kflame_is_between(callee, record_callee, ip)) {
		if (has_entry_alignment ||
		    (kflame_read_entry_code(fallback, callee) & 0xff) != KFLAME_PUSH_FP)
			return 8;
	}
	if (!has_entry_alignment)
		return 0;
	/* Code with rules keeps the stack aligned, so a frame would cover a stale address. */
	if (kflame_get_rule_kind(fallback, top_value - 1, &frame) > KFLAME_RULE_NONE)
		return 8;
	return record_callee && record_callee <= ip &&
			       !kflame_is_between(record_callee, top_value, ip) ?
		       0 :
		       -1;
}

/* Returns whether the interrupted code sets its frame pointer within @length bytes. */
static inline int kflame_is_before_frame_setup(struct kflame_fallback *fallback, int length)
{
	struct kflame_fallback probe = *fallback;
	__u64 ip = fallback->regs->r[KFLAME_REG_IP];

	return kflame_find_code(&probe, ip, length, KFLAME_MOV_SP_FP, 3) >= 0 ||
	       kflame_find_code(&probe, ip, length, KFLAME_MOV_SP_FP_LOAD, 3) >= 0;
}

/*
 * Determines whether @top_value, a return address at the stack pointer of interrupted generated
 * code, is live. Runtimes leave stale return addresses in spill slots, so the code must confirm it.
 * The result is as for kflame_get_frameless_cfa_offset().
 */
static inline int kflame_classify_generated_stack_top(struct kflame_fallback *fallback,
						      __u64 top_value)
{
	struct kflame_fallback probe = { fallback->ops, fallback->context, fallback->regs, 0 };
	__u64 ip = fallback->regs->r[KFLAME_REG_IP];
	__u64 distance = ip - kflame_get_call_target(&probe, top_value - 5);

	if (!distance)
		return 8;
	/* The 64 bytes allow for an entry check or a dispatch stub. */
	if (distance < 64 || kflame_is_before_frame_setup(fallback, KFLAME_ENTRY_CHECK_SIZE) ||
	    kflame_find_code(&probe, ip, 16, KFLAME_RET, 1) >= 0 ||
	    kflame_find_code(&probe, ip, 16, KFLAME_RET_POP, 1) >= 0 || probe.code_read_failed)
		return -1;
	return 0;
}

/*
 * Returns whether register @reg appears to hold the CFA, as R10 or R13 does in a prologue or
 * epilogue that realigns the stack.
 */
static inline int kflame_is_realigning(struct kflame_fallback *fallback, unsigned int reg)
{
	const struct kflame_regs *regs = fallback->regs;
	struct kflame_fallback probe = *fallback;
	__u64 callee;

	return kflame_is_reg_valid(regs, reg) &&
	       kflame_is_between(regs->r[KFLAME_REG_SP] + 16, regs->r[reg],
				 regs->r[KFLAME_REG_FP]) &&
	       kflame_is_return_slot(&probe, regs->r[reg] - 8, &callee);
}

/*
 * Determines whether the interrupted function is frameless, as a leaf, prologue or epilogue is.
 * Returns the offset in bytes from the stack pointer to the CFA if so, 0 if the function has a
 * frame, or -1 if that cannot be determined. @record_callee is the target of the direct call before
 * the frame record's return address, or 0.
 */
static inline int kflame_get_frameless_cfa_offset(struct kflame_fallback *fallback,
						  int is_generated, __u64 record_callee)
{
	__u64 ip = fallback->regs->r[KFLAME_REG_IP], sp = fallback->regs->r[KFLAME_REG_SP];
	__u64 code = kflame_read_code(fallback, ip), top_value = 0, callee;
	int pushed_fp = fallback->ops->read_stack(fallback->context, sp, &top_value) &&
			top_value == fallback->regs->r[KFLAME_REG_FP];

	if (!is_generated &&
	    (kflame_is_realigning(fallback, 10) || kflame_is_realigning(fallback, 13)))
		return -1;
	if (((code & 0xffffff) == KFLAME_MOV_SP_FP ||
	     (pushed_fp && (code & 0xffffff) == KFLAME_MOV_SP_FP_LOAD)) &&
	    kflame_is_return_slot(fallback, sp + 8, &callee))
		return 16;
	/* These two words may be stale, so require that the frame setup follows the IP. */
	if (pushed_fp && !is_generated && kflame_is_return_slot(fallback, sp + 8, &callee)) {
		if (callee && (ip - callee > KFLAME_MAX_LEAF_SIZE ||
			       kflame_is_between(callee, record_callee, ip)))
			return -1;
		return kflame_is_before_frame_setup(fallback, KFLAME_PROLOGUE_SIZE) ? 16 : -1;
	}
	if (!kflame_is_return_slot(fallback, sp, &callee))
		return is_generated && kflame_is_before_frame_setup(fallback,
								    KFLAME_PROLOGUE_SIZE) ?
			       -1 :
			       0;
	if ((code & 0xff) == KFLAME_RET || (__u32)code == KFLAME_ENDBR64 ||
	    (code & 0xff) == KFLAME_PUSH_FP || callee == ip)
		return 8;
	if (is_generated)
		return kflame_classify_generated_stack_top(fallback, top_value);
	if ((__u32)code == KFLAME_SUB_8_SP ||
	    (__u32)kflame_read_code(fallback, ip - 4) == KFLAME_ENDBR64)
		return 8;
	return kflame_classify_stack_top(fallback, top_value, callee, record_callee);
}

/* Does nothing: on x86-64 the fallback always finds the SP, and cannot find other registers. */
static inline void kflame_recover_regs(struct kflame_fallback *fallback,
				       const struct kflame_rule *rule)
{
}

/*
 * Returns the offset from the stack pointer to the CFA if @ip is in CPython's trampoline, or else
 * 0. The trampoline is "sub $8, %rsp; call *%rcx; add $8, %rsp; ret", which sets no frame pointer
 * and preserves every register.
 */
static inline int kflame_get_trampoline_cfa_offset(struct kflame_fallback *fallback, __u64 ip)
{
	__u64 code;

	if (!fallback->ops->read_code(fallback->context, ip, &code))
		return 0;
	if (code << 24 == 0xc308c48348ULL << 24 || code << 8 == 0xc308c48348d1ffULL << 8)
		return 16;
	return code << 16 == 0xd1ff08ec8348ULL << 16 ? 8 : 0;
}

/*
 * Unwinds a frame that has no rule, and may change or clear @frame. Returns KFLAME_UNWIND_CONTINUE,
 * or the reason why unwinding stops.
 */
static inline enum kflame_unwind_status kflame_step_without_cfi(struct kflame_fallback *fallback,
								__u64 *frame)
{
	struct kflame_rule rule = { .kind = KFLAME_RULE_REG_OFFSET, .base_reg = KFLAME_REG_SP };
	struct kflame_regs *regs = fallback->regs;
	__u64 ip = regs->r[KFLAME_REG_IP], fp = regs->r[KFLAME_REG_FP], callee = 0;
	int is_generated = !!(*frame & KFLAME_FRAME_ADDRESS), has_record;
	unsigned int i;

	if (!is_generated && (kflame_is_sigreturn(fallback, ip) ||
			      (regs->interrupted && (kflame_is_sigreturn(fallback, ip - 7) ||
						     kflame_is_sigreturn(fallback, ip - 9))))) {
		*frame = regs->interrupted ? *frame : 0;
		return kflame_step_signal(fallback->ops, fallback->context, regs,
					  regs->r[KFLAME_REG_SP] + KFLAME_SIGCONTEXT_OFFSET);
	}
	rule.offset = is_generated ? kflame_get_trampoline_cfa_offset(fallback, ip) : 0;
	if (rule.offset)
		return kflame_step_by_rule(fallback->ops, fallback->context, regs, &rule);
	if (!regs->interrupted && !kflame_is_return_address(fallback, ip, &callee))
		return kflame_finish_uncalled_frame(fallback, frame);

	callee = 0;
	has_record = kflame_is_reg_valid(regs, KFLAME_REG_FP) && !(fp & 7) &&
		     fp >= regs->r[KFLAME_REG_SP] &&
		     kflame_is_return_slot(fallback, fp + 8, &callee);
	if (regs->interrupted)
		rule.offset = kflame_get_frameless_cfa_offset(fallback, is_generated, callee);
	if (fallback->code_read_failed && !(is_generated && (has_record || rule.offset)))
		return KFLAME_UNWIND_NO_TABLE;
	if (rule.offset < 0 || (!rule.offset && !has_record))
		return KFLAME_UNWIND_NO_RULE;
	if (!rule.offset) {
		enum kflame_unwind_status status =
			kflame_check_frame_owner(fallback, is_generated, callee);

		if (status)
			return status;
		rule.base_reg = KFLAME_REG_FP;
		rule.offset = 16;
		rule.saved[0] = -2;
	}
	for (i = 1; i < KFLAME_NR_SAVED; i++)
		rule.saved[i] = KFLAME_SAVED_LOST;
	return kflame_step_by_rule(fallback->ops, fallback->context, regs, &rule);
}

#endif
