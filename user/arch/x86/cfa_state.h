/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The x86-64 part of arch/cfa_state.h. The common cases are inline: they run for every row. */
#ifndef ARCH_X86_CFA_STATE_H
#define ARCH_X86_CFA_STATE_H

#include "arch/cfa_state.h"

/* A vector with one element for each callee-saved register, encoded as kflame_rule's saved[]. */
typedef int8_t saved_slots __attribute__((vector_size(8)));

struct cfa_state {
	s64 cfa_offset;
	u64 cfa_reg;
	struct kflame_rule expression; /* computes the CFA instead, unless its kind is NONE */
	saved_slots saved;
	saved_slots pushed; /* the elements of @saved assigned at or above SP; the others are 0 */
	struct location ip;
	struct location sp;
	u8 from_fp; /* bitmask of the elements of @saved that are relative to RBP, not the CFA */
	u8 saved_scratch; /* bitmask of RAX, RDX and RCX: set if saved on the stack */
	bool is_signal; /* the CIE marks a signal frame */
	bool is_standard; /* the return address is below the CFA, which is the caller's SP */
};

/* Converts any @state to @rule. This is the slow path of cfa_state_get_rule(). */
void cfa_state_get_complex_rule(const struct cfa_state *state, struct kflame_rule *rule);

static inline bool cfa_state_init(struct cfa_state *state, u64 return_reg, bool is_signal,
				  const struct cursor *program)
{
	*state = (struct cfa_state){ .cfa_reg = KFLAME_NR_REGS, .is_signal = is_signal };
	return return_reg == KFLAME_REG_IP;
}

/* Converts @state to @rule, where the CFA is a register plus an offset, both in range. */
static __always_inline void cfa_state_get_simple_rule(const struct cfa_state *state,
						      struct kflame_rule *rule)
{
	saved_slots saved = state->saved;

	/*
	 * Compilers emit no CFI when an epilogue pops a register. Its slot is then below the stack
	 * pointer, outside any stack copy, and the register has the value again.
	 */
	if (state->cfa_reg == KFLAME_REG_SP && (u64)state->cfa_offset <= 8L * INT8_MAX)
		saved &= ~(state->pushed < (int8_t)(-state->cfa_offset / 8));
	*rule = (struct kflame_rule){
		.kind = KFLAME_RULE_REG_OFFSET,
		.base_reg = state->cfa_reg,
		.offset = (s32)state->cfa_offset,
	};
	memcpy(rule->saved, &saved, sizeof(rule->saved));
}

/* Returns whether the CFA register and offset of @state fit the fields of a rule. */
static __always_inline bool cfa_state_is_in_range(const struct cfa_state *state)
{
	return state->cfa_reg < KFLAME_NR_REGS && state->cfa_offset == (s32)state->cfa_offset;
}

static __always_inline void cfa_state_get_rule(const struct cfa_state *state,
					       struct kflame_rule *rule)
{
	if (likely(state->is_standard && !state->from_fp && !state->saved_scratch &&
		   !state->expression.kind && cfa_state_is_in_range(state)))
		cfa_state_get_simple_rule(state, rule);
	else
		cfa_state_get_complex_rule(state, rule);
}

#endif
