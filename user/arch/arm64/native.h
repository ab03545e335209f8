/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The arm64 implementation of arch/native.h. Include that header instead. */
#ifndef ARCH_ARM64_NATIVE_H
#define ARCH_ARM64_NATIVE_H

#include "arch/arm64/cfa_state.h"

#define NATIVE_MACHINE EM_AARCH64
#define NATIVE_ENTRY_RULE \
	{ .kind = KFLAME_RULE_REG_OFFSET, .base_reg = KFLAME_REG_SP, .other_reg = KFLAME_REG_LR }
#define NATIVE_PLT_PUSH_SIZE 16
#define NATIVE_GO_PC_QUANTUM 4

#define CLONE_MAX_SIZE 128

/* A Go function that has a frame stores its return address at the frame's lowest address. */
static inline struct kflame_rule native_get_go_rule(u32 frame_size)
{
	struct kflame_rule rule = NATIVE_ENTRY_RULE;

	rule.offset = (s32)frame_size;
	rule.ip_slot = (s32)-frame_size;
	return rule;
}

static inline bool native_is_clone_gap(u64 gap_size)
{
	return false;
}

/* clone() is a short leaf whose CFI is only padding. The unwind step also checks its code. */
static inline bool native_is_clone_candidate(u64 size, const struct cursor *program)
{
	return size <= CLONE_MAX_SIZE && (!cursor_get_remaining(program) || !*program->position);
}

/* perf numbers X0 to X30, SP and PC as DWARF does. */
static inline unsigned int native_get_dwarf_reg(unsigned int perf_reg)
{
	return MIN(perf_reg, KFLAME_NR_REGS);
}

#endif
