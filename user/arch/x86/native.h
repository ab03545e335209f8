/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The x86-64 implementation of arch/native.h. Include that header instead. */
#ifndef ARCH_X86_NATIVE_H
#define ARCH_X86_NATIVE_H

#include "arch/x86/cfa_state.h"

#define NATIVE_MACHINE EM_X86_64
#define NATIVE_ENTRY_RULE { .kind = KFLAME_RULE_REG_OFFSET, .base_reg = KFLAME_REG_SP, .offset = 8 }
#define NATIVE_PLT_PUSH_SIZE 8
#define NATIVE_GO_PC_QUANTUM 1

/* The size of glibc's "syscall; test; jl; jz; ret" in clone(), with a short or a long jl. */
#define CLONE_GAP_SHORT 10
#define CLONE_GAP_LONG 14

static inline struct kflame_rule native_get_go_rule(u32 frame_size)
{
	struct kflame_rule rule = NATIVE_ENTRY_RULE;

	rule.offset = (s32)(frame_size + rule.offset);
	return rule;
}

/*
 * clone() has no CFI from its system call to the branch that separates parent and child, since no
 * rule is valid for both.
 */
static inline bool native_is_clone_gap(u64 gap_size)
{
	return gap_size == CLONE_GAP_SHORT || gap_size == CLONE_GAP_LONG;
}

static inline bool native_is_clone_candidate(u64 size, const struct cursor *program)
{
	return false;
}

static inline unsigned int native_get_dwarf_reg(unsigned int perf_reg)
{
	enum {
		NO_REG = KFLAME_NR_REGS
	};
	/* Indexed by enum perf_event_x86_regs. */
	static const u8 dwarf_regs[] = { 0,  3,	     2,	     1,	     4,	     5,	     6,	     7,
					 16, NO_REG, NO_REG, NO_REG, NO_REG, NO_REG, NO_REG, NO_REG,
					 8,  9,	     10,     11,     12,     13,     14,     15 };

	return perf_reg < ARRAY_SIZE(dwarf_regs) ? dwarf_regs[perf_reg] : NO_REG;
}

#endif
