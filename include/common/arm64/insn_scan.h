/* SPDX-License-Identifier: GPL-2.0-or-later WITH Linux-syscall-note */
/*
 * Scans arm64 instructions to find the state of a function's frame, for kernel and user stacks. The
 * return address of an interrupted function is in the link register (LR) until its prologue has
 * created a frame record, and again after its epilogue. Without CFI, only the instructions that
 * follow the IP show which case applies.
 */
#ifndef KFLAME_COMMON_ARM64_INSN_SCAN_H
#define KFLAME_COMMON_ARM64_INSN_SCAN_H

#include <linux/types.h>

#define KFLAME_BTI_C 0xd503245fU
#define KFLAME_SHADOW_POP 0xf85f8e5eU /* ldr x30, [x18, #-8]! */
#define KFLAME_SCAN_LIMIT 256 /* instructions */
#define KFLAME_SCAN_MAX_LEAF_SIZE 4096 /* bytes; limit for kflame_infer_state_from_calls() */

/**
 * enum kflame_frame_state - where an interrupted function has its return address
 * @KFLAME_FRAME_STATE_PENDING: The scan must continue with the next instruction.
 * @KFLAME_FRAME_STATE_UNKNOWN: The scan was inconclusive.
 * @KFLAME_FRAME_STATE_FRAMED: The frame pointer points at this function's frame record.
 * @KFLAME_FRAME_STATE_FRAMELESS: The frame pointer is the caller's, and LR holds the return
 *	address.
 * @KFLAME_FRAME_STATE_SHADOW_RETURN: The frame pointer is the caller's, and the return address is
 *	only on top of the shadow call stack.
 */
enum kflame_frame_state {
	KFLAME_FRAME_STATE_PENDING,
	KFLAME_FRAME_STATE_UNKNOWN,
	KFLAME_FRAME_STATE_FRAMED,
	KFLAME_FRAME_STATE_FRAMELESS,
	KFLAME_FRAME_STATE_SHADOW_RETURN,
};

/**
 * struct kflame_insn_scan - state of a forward scan through a function
 * @ip: address of the current instruction
 * @furthest_target: highest target of the conditional branches scanned so far
 * @stack_size: bytes of stack that a frameless function has allocated
 * @uses_records: input: the code was compiled with frame pointers
 * @is_size_unknown: @stack_size is invalid
 * @ends_at_record: @stack_size extends only to the frame record that the prologue is creating
 */
struct kflame_insn_scan {
	__u64 ip;
	__u64 furthest_target;
	__s64 stack_size;
	int uses_records;
	int is_size_unknown;
	int ends_at_record;
};

/*
 * Returns the branch displacement in bytes. Its field in @insn has @bits bits from bit @shift, and
 * is a signed count of instructions.
 */
static inline __s64 kflame_decode_displacement(__u32 insn, unsigned int shift, unsigned int bits)
{
	return 4LL * ((__s32)(insn << (32 - shift - bits)) >> (32 - bits));
}

static inline int kflame_is_jump(__u32 insn)
{
	return insn >> 26 == 0x05; /* b */
}

static inline int kflame_is_direct_call(__u32 insn)
{
	return insn >> 26 == 0x25; /* bl */
}

static inline int kflame_is_call(__u32 insn)
{
	return kflame_is_direct_call(insn) || (insn & 0xfefff000) == 0xd63f0000; /* blr, blraa... */
}

/*
 * Returns the target of @insn if it is a direct call, or else 0. @address is the address of the
 * next instruction.
 */
static inline __u64 kflame_decode_callee(__u32 insn, __u64 address)
{
	return kflame_is_direct_call(insn) ? address - 4 + kflame_decode_displacement(insn, 0, 26) :
					     0;
}

/* Returns whether @insn loads or stores the link register on the stack. */
static inline int kflame_accesses_lr_slot(__u32 insn)
{
	int is_pair = (insn & 0xfe000000) == 0xa8000000;
	int is_single = (insn & 0xff800000) == 0xf9000000 || (insn & 0xffa00000) == 0xf8000000;

	return (insn >> 5 & 31) == 31 && (((is_pair || is_single) && (insn & 31) == 30) ||
					  (is_pair && (insn >> 10 & 31) == 30));
}

/* Returns whether @insn, a store to the stack, is pre-indexed: stp or str with [sp, #-n]!. */
static inline int kflame_is_push(__u32 insn)
{
	return insn >> 22 == 0x2a6 || (insn & 0xffe00c00) == 0xf8000c00;
}

/*
 * Returns whether @insn is ldr x29, [sp], #n. OpenSSL's leaf functions create a frame record, but
 * restore only x29 from it.
 */
static inline int kflame_pops_fp(__u32 insn)
{
	return (insn & 0xffe00fff) == 0xf84007fd;
}

/*
 * Returns whether @insn is ldr x29, [sp, #n]. With a shadow call stack, GCC restores only x29 from
 * the frame record.
 */
static inline int kflame_loads_fp(__u32 insn)
{
	return (insn & 0xffc003ff) == 0xf94003fd;
}

/*
 * Returns the frame state that @insn implies for the code before it, or KFLAME_FRAME_STATE_PENDING
 * if it implies none. Updates the stack size in @scan.
 */
static inline enum kflame_frame_state kflame_classify_insn(struct kflame_insn_scan *scan,
							   __u32 insn)
{
	if (kflame_is_call(insn) || kflame_pops_fp(insn) || kflame_loads_fp(insn) ||
	    (kflame_accesses_lr_slot(insn) && insn >> 22 & 1))
		return KFLAME_FRAME_STATE_FRAMED;
	/* ret, retaa or retab; br x16 or x17; paciasp or pacibsp; ftrace's mov x9, x30 */
	if (insn == 0xd65f03c0 || (insn & ~0x400U) == 0xd65f0bff || (insn & ~0x20U) == 0xd61f0200 ||
	    (insn & ~0x40U) == 0xd503233f || insn == 0xaa1e03e9)
		return KFLAME_FRAME_STATE_FRAMELESS;
	/*
	 * Among the stores of LR, only an initial push gives the stack size. In code with frame
	 * pointers, other stores can be spills, such as of _RET_IP_, so the next case decides.
	 */
	if (kflame_accesses_lr_slot(insn) && (!scan->uses_records || kflame_is_push(insn))) {
		scan->is_size_unknown |= insn >> 22 != 0x2a6;
		return KFLAME_FRAME_STATE_FRAMELESS;
	}
	if ((insn & 0xffc003ff) == 0x910003fd) { /* add x29, sp, #n */
		scan->stack_size += insn >> 10 & 0xfff;
		scan->ends_at_record = 1;
		return KFLAME_FRAME_STATE_FRAMELESS;
	}
	/* Other indirect branches, udf, and any brk that is not a kprobe or uprobe. */
	if (insn >> 25 == 0x6b || !(insn >> 16) ||
	    (insn >> 21 == 0x6a1 && (insn & ~0x20U) != 0xd4200080))
		return KFLAME_FRAME_STATE_UNKNOWN;
	return KFLAME_FRAME_STATE_PENDING;
}

/* Applies the effect of @insn on the stack pointer to the stack size in @scan. */
static inline void kflame_scan_update_sp(struct kflame_insn_scan *scan, __u32 insn)
{
	__s64 immediate = (__s64)(insn >> 10 & 0xfff) << (insn >> 22 & 1 ? 12 : 0);

	if ((insn & 0xbf8003ff) == 0x910003ff) /* add or sub sp, sp, #n */
		scan->stack_size += insn >> 30 & 1 ? -immediate : immediate;
	/* Other arithmetic that writes sp, and loads and stores with writeback to sp. */
	else if ((insn & 0x3f00001f) == 0x1100001f || (insn & 0x3fe0001f) == 0x0b20001f ||
		 (insn & 0x3a8003e0) == 0x288003e0 || (insn & 0x3b2007e0) == 0x380007e0 ||
		 (insn & 0xff20f81f) == 0x0420501f)
		scan->is_size_unknown = 1;
}

/*
 * Advances @scan past @insn, following unconditional branches. Any path through the function is
 * sufficient, so a conditional branch is followed only to exit a loop.
 */
static inline void kflame_scan_advance_ip(struct kflame_insn_scan *scan, __u32 insn)
{
	__u64 target = 0;

	if (kflame_is_jump(insn)) {
		target = scan->ip + kflame_decode_displacement(insn, 0, 26);
		scan->ip = target <= scan->ip && scan->furthest_target > scan->ip ?
				   scan->furthest_target :
				   target;
		return;
	}
	if (insn >> 24 == 0x54 || (insn & 0x7e000000) == 0x34000000) /* b.cond, cbz, cbnz */
		target = scan->ip + kflame_decode_displacement(insn, 5, 19);
	else if ((insn & 0x7e000000) == 0x36000000) /* tbz, tbnz */
		target = scan->ip + kflame_decode_displacement(insn, 5, 14);
	if (target > scan->furthest_target)
		scan->furthest_target = target;
	scan->ip += 4;
}

/*
 * Scans at most KFLAME_SCAN_LIMIT instructions from @scan->ip, and returns the frame state at that
 * address. @read_insn returns the instruction at an address, or 0 if it is unreadable.
 */
static inline enum kflame_frame_state
kflame_scan_frame_state(struct kflame_insn_scan *scan,
			__u32 (*read_insn)(void *context, __u64 address), void *context)
{
	int pops_shadow_stack = 0;
	unsigned int i;

	for (i = 0; i < KFLAME_SCAN_LIMIT; i++) {
		__u32 insn = read_insn(context, scan->ip);
		enum kflame_frame_state state = kflame_classify_insn(scan, insn);

		/* LR is stale until the epilogue has popped it from the shadow call stack. */
		if (state && state != KFLAME_FRAME_STATE_FRAMED && pops_shadow_stack)
			return KFLAME_FRAME_STATE_SHADOW_RETURN;
		if (state)
			return state;
		pops_shadow_stack |= insn == KFLAME_SHADOW_POP;
		kflame_scan_update_sp(scan, insn);
		kflame_scan_advance_ip(scan, insn);
	}
	return KFLAME_FRAME_STATE_UNKNOWN;
}

/*
 * Scans the epilogue of the function at @ip, which has a frame record. Returns the offset in bytes
 * from that record to the CFA, or 0 if it is unknown.
 */
static inline __s64
kflame_find_frame_size(__u64 ip, __u32 (*read_insn)(void *context, __u64 address), void *context)
{
	struct kflame_insn_scan scan = { .ip = ip };
	enum kflame_frame_state state;
	unsigned int i;
	__u32 insn;

	for (i = 0;; i++, kflame_scan_advance_ip(&scan, insn)) {
		insn = read_insn(context, scan.ip);
		if (i == KFLAME_SCAN_LIMIT ||
		    (!kflame_is_call(insn) && kflame_classify_insn(&scan, insn)))
			break;
	}
	scan = (struct kflame_insn_scan){ .ip = scan.ip + 4,
					  .stack_size =
						  2 * kflame_decode_displacement(insn, 15, 7) };
	if (kflame_pops_fp(insn))
		scan.stack_size = kflame_decode_displacement(insn, 12, 9) / 4;
	else if (kflame_loads_fp(insn))
		scan.stack_size = -8LL * (insn >> 10 & 0xfff);
	else if ((insn & 0xffc07fff) == 0xa9407bfd) /* ldp x29, x30, [sp, #n] */
		scan.stack_size = -scan.stack_size;
	else if ((insn & 0xffc07fff) != 0xa8c07bfd) /* ldp x29, x30, [sp], #n */
		return 0;
	state = kflame_scan_frame_state(&scan, read_insn, context);
	if ((state != KFLAME_FRAME_STATE_FRAMELESS && state != KFLAME_FRAME_STATE_SHADOW_RETURN) ||
	    scan.is_size_unknown || scan.ends_at_record)
		return 0;
	return scan.stack_size >= 16 && scan.stack_size == (__s32)scan.stack_size ?
		       scan.stack_size :
		       0;
}

/*
 * Returns the frame state at @ip after an inconclusive scan. @lr_callee and @record_callee are the
 * targets of the direct calls before the return addresses in LR and in the frame record, or 0. Of
 * two functions that start before @ip, the later one contains it.
 */
static inline enum kflame_frame_state kflame_infer_state_from_calls(__u64 ip, __u64 lr_callee,
								    __u64 record_callee)
{
	if (lr_callee == record_callee)
		return KFLAME_FRAME_STATE_UNKNOWN;
	if (ip - lr_callee < ip - record_callee)
		return ip - lr_callee < KFLAME_SCAN_MAX_LEAF_SIZE ? KFLAME_FRAME_STATE_FRAMELESS :
								    KFLAME_FRAME_STATE_UNKNOWN;
	return lr_callee && ip - record_callee < KFLAME_SCAN_MAX_LEAF_SIZE ?
		       KFLAME_FRAME_STATE_FRAMED :
		       KFLAME_FRAME_STATE_UNKNOWN;
}

#endif
