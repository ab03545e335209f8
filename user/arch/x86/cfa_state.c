// SPDX-License-Identifier: GPL-2.0-or-later
/* Tracks the register locations of an x86-64 CFA program, and converts them to unwind rules. */
#include "arch/x86/cfa_state.h"

#define SIGCONTEXT_SP 120
#define SIGCONTEXT_IP 128
#define NR_SCRATCH_REGS 3
#define EH_RETURN_REGS 0x3 /* RAX and RDX, which pass an exception to its landing pad */

/* Returns the index of @reg in a rule's saved[], or -1: the inverse of kflame_get_saved_reg(). */
static int get_saved_index(u64 reg)
{
	if (reg - KFLAME_REG_R12 < 4)
		return (int)reg - KFLAME_REG_R12 + 2;
	return reg == KFLAME_REG_FP ? 0 : reg == KFLAME_REG_BX ? 1 : -1;
}

/* Returns whether a rule's saved[] can encode the byte offset @offset. */
static bool is_slot_offset(s64 offset)
{
	return !(offset & 7) && offset >= -8L * INT8_MAX && offset <= 8L * INT8_MAX;
}

/* Records in @state that the callee-saved register with the index @index is at @location. */
static void set_saved_location(struct cfa_state *state, int index, struct location location)
{
	int8_t slot = location.kind == LOCATION_SAME ? 0 : KFLAME_SAVED_LOST, pushed = 0;

	state->from_fp &= ~(1U << index);
	if (location.kind == LOCATION_AT_CFA && location.offset &&
	    is_slot_offset(location.offset)) {
		slot = (int8_t)(location.offset >> 3);
		/* A slot assigned in the red zone was not pushed, and stays valid below SP. */
		if (state->cfa_reg != KFLAME_REG_SP || -location.offset <= state->cfa_offset)
			pushed = slot;
	} else if (location.kind == LOCATION_AT_REG && location.reg == KFLAME_REG_FP &&
		   is_slot_offset(location.offset)) {
		slot = (int8_t)(location.offset >> 3);
		state->from_fp |= 1U << index;
	}
	state->saved[index] = slot;
	state->pushed[index] = pushed;
}

void cfa_state_set_location(struct cfa_state *state, u64 reg, struct location location)
{
	int index = get_saved_index(reg);

	if (index >= 0) {
		if (location.kind == LOCATION_IN_REG && location.reg == reg)
			location.kind = LOCATION_SAME;
		set_saved_location(state, index, location);
		return;
	}
	if (reg < NR_SCRATCH_REGS && location.kind == LOCATION_AT_CFA)
		state->saved_scratch |= 1U << reg;
	else if (reg == KFLAME_REG_IP)
		state->ip = location;
	else if (reg == KFLAME_REG_SP && location.kind == LOCATION_IS_CFA && !location.offset)
		state->sp = (struct location){ .kind = LOCATION_SAME };
	else if (reg == KFLAME_REG_SP)
		state->sp = location;
	state->is_standard = state->ip.kind == LOCATION_AT_CFA && state->ip.offset == -8 &&
			     state->sp.kind == LOCATION_SAME;
}

void cfa_state_restore_location(struct cfa_state *state, const struct cfa_state *initial, u64 reg)
{
	int index = get_saved_index(reg);

	if (index >= 0) {
		state->saved[index] = initial->saved[index];
		state->pushed[index] = initial->pushed[index];
		state->from_fp ^= (state->from_fp ^ initial->from_fp) & 1U << index;
	} else {
		cfa_state_set_location(state, reg,
				       reg == KFLAME_REG_IP ? initial->ip : initial->sp);
	}
}

/* Returns whether @state describes a signal frame, whose SP and IP are in a struct sigcontext. */
static bool is_sigcontext(const struct cfa_state *state)
{
	const struct kflame_rule *cfa = &state->expression;

	return state->is_signal && cfa->kind == KFLAME_RULE_DEREF && !cfa->addend &&
	       cfa->offset >= SIGCONTEXT_SP && state->ip.kind == LOCATION_AT_REG &&
	       state->ip.reg == cfa->base_reg &&
	       state->ip.offset == (s64)cfa->offset - SIGCONTEXT_SP + SIGCONTEXT_IP;
}

/* Sets the CFA and the saved registers of @rule from @state. */
static void set_rule_cfa(const struct cfa_state *state, struct kflame_rule *rule)
{
	if (state->expression.kind) {
		*rule = state->expression;
		memcpy(rule->saved, &state->saved, sizeof(rule->saved));
	} else if (cfa_state_is_in_range(state)) {
		cfa_state_get_simple_rule(state, rule);
	} else {
		rule->kind = KFLAME_RULE_UNSUPPORTED;
	}
	rule->from_fp = state->from_fp;
}

/*
 * Converts @rule to KFLAME_RULE_IN_REG if @state has the return address in a register, as in
 * vfork(). Returns whether the result is valid. It is not in longjmp(), which has the stack pointer
 * in a register too: its CFI describes the caller of setjmp(), which did not call it.
 */
static bool set_return_register(const struct cfa_state *state, struct kflame_rule *rule)
{
	if (rule->kind != KFLAME_RULE_REG_OFFSET || state->ip.kind != LOCATION_IN_REG)
		return false;
	rule->kind = KFLAME_RULE_IN_REG;
	rule->other_reg = state->ip.reg;
	return state->sp.kind == LOCATION_SAME;
}

void cfa_state_get_complex_rule(const struct cfa_state *state, struct kflame_rule *rule)
{
	*rule = (struct kflame_rule){ .kind = KFLAME_RULE_ROOT };
	if (state->ip.kind == LOCATION_UNDEFINED)
		return;
	if (is_sigcontext(state)) {
		rule->kind = KFLAME_RULE_SIGNAL;
		rule->base_reg = state->expression.base_reg;
		rule->offset = state->expression.offset - SIGCONTEXT_SP;
		return;
	}
	set_rule_cfa(state, rule);
	if (rule->kind == KFLAME_RULE_UNSUPPORTED ||
	    (!state->is_standard && !set_return_register(state, rule)))
		*rule = (struct kflame_rule){ .kind = KFLAME_RULE_UNSUPPORTED };
	else if (state->saved_scratch == EH_RETURN_REGS)
		cfa_state_mark_eh_return(rule);
}
