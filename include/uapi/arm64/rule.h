/* SPDX-License-Identifier: GPL-2.0-or-later WITH Linux-syscall-note */
/* The register numbers and the unwind rule format of arm64. */
#ifndef _UAPI_KFLAME_ARM64_RULE_H
#define _UAPI_KFLAME_ARM64_RULE_H

#include <linux/types.h>

/* The values are DWARF register numbers. */
enum kflame_reg {
	KFLAME_REG_X0 = 0,
	KFLAME_REG_FP = 29,
	KFLAME_REG_LR = 30,
	KFLAME_REG_SP = 31,
	KFLAME_REG_IP = 32,
	KFLAME_NR_REGS
};

#define KFLAME_SAVED_LOST 1 /* in @fp_slot: the caller's value cannot be recovered */

/**
 * struct kflame_rule - how to unwind from a frame to its caller
 * @offset: bytes added to the base register
 * @kind: enum kflame_rule_kind, which gives the formula for the canonical frame address (CFA)
 * @base_reg: register from which the CFA is computed
 * @other_reg: register that holds the return address if @ip_slot is 0
 * @addend: bytes added after the load of KFLAME_RULE_DEREF
 * @fp_slot: byte offset from the CFA of the saved frame pointer; 0 if the register is unchanged
 * @ip_slot: byte offset from the CFA of the saved return address; 0 if it is in @other_reg
 *
 * The slot offsets have 32 bits because GCC saves registers below a function's local variables,
 * which can be far from the CFA.
 */
struct kflame_rule {
	__s32 offset;
	__u8 kind;
	__u8 base_reg;
	__u8 other_reg;
	__s8 addend;
	__s32 fp_slot;
	__s32 ip_slot;
};

#endif
