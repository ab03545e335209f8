/* SPDX-License-Identifier: GPL-2.0-or-later WITH Linux-syscall-note */
/* The register numbers and the unwind rule format of x86-64. */
#ifndef _UAPI_KFLAME_X86_RULE_H
#define _UAPI_KFLAME_X86_RULE_H

#include <linux/types.h>

/* The values are DWARF register numbers. */
enum kflame_reg {
	KFLAME_REG_AX = 0,
	KFLAME_REG_BX = 3,
	KFLAME_REG_FP = 6,
	KFLAME_REG_SP = 7,
	KFLAME_REG_R12 = 12,
	KFLAME_REG_IP = 16,
	KFLAME_NR_REGS
};

/* The callee-saved registers, in the order of kflame_rule.saved: FP, BX, and R12 to R15. */
#define KFLAME_NR_SAVED 6
#define KFLAME_SAVED_LOST (-128) /* in @saved: the caller's value cannot be recovered */

/* Returns the register number that kflame_rule.saved[@i] describes. */
static inline unsigned int kflame_get_saved_reg(unsigned int i)
{
	return i == 0 ? KFLAME_REG_FP : i == 1 ? KFLAME_REG_BX : KFLAME_REG_R12 + i - 2;
}

/**
 * struct kflame_rule - how to unwind from a frame to its caller
 * @offset: bytes added to the base register
 * @kind: enum kflame_rule_kind, which gives the formula for the canonical frame address (CFA)
 * @base_reg: register from which the CFA is computed
 * @other_reg: index register of KFLAME_RULE_INDEXED, or return address register of
 *	KFLAME_RULE_IN_REG
 * @from_fp: bit i is set if @saved[i] is relative to the frame pointer instead of the CFA
 * @addend: bytes added after the load of KFLAME_RULE_DEREF and KFLAME_RULE_INDEXED, or the IP
 *	threshold of KFLAME_RULE_PLT
 * @saved: stack offset of each callee-saved register, in 8-byte words. A 0 that is relative to the
 *	CFA means that the register is unchanged.
 *
 * The return address is at CFA - 8, except for KFLAME_RULE_IN_REG and KFLAME_RULE_SIGNAL.
 */
struct kflame_rule {
	__s32 offset;
	__u8 kind;
	__u8 base_reg;
	__u8 other_reg;
	__u8 from_fp;
	__s16 addend;
	__s8 saved[KFLAME_NR_SAVED];
};

#endif
