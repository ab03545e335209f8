// SPDX-License-Identifier: GPL-2.0-or-later
/* Tracks the register locations of an arm64 CFA program, and converts them to unwind rules. */
#include "arch/arm64/cfa_state.h"

#include <dwarf.h>

#define NR_SCRATCH_REGS 5
#define EH_RETURN_REGS 0xf /* X0 to X3, which pass an exception to its landing pad */

/*
 * Returns whether @program is the CFI of glibc's lazy binding trampoline, which starts, after any
 * landing pad, by locating the return address above the CFA.
 */
static bool is_lazy_binding(struct cursor program)
{
	static const u8 above_cfa[] = { DW_CFA_offset_extended_sf, KFLAME_REG_LR, 0x7f };

	if (cursor_get_remaining(&program) && *program.position == DW_CFA_advance_loc + 1)
		program.position++;
	return cursor_get_remaining(&program) >= sizeof(above_cfa) &&
	       !memcmp(program.position, above_cfa, sizeof(above_cfa));
}

bool cfa_state_init(struct cfa_state *state, u64 return_reg, bool is_signal,
		    const struct cursor *program)
{
	*state = (struct cfa_state){
		.cfa_reg = KFLAME_NR_REGS,
		.return_reg = return_reg,
		.after_plt_push = is_lazy_binding(*program),
	};
	return return_reg <= KFLAME_REG_LR;
}

void cfa_state_set_location(struct cfa_state *state, u64 reg, struct location location)
{
	if (location.kind == LOCATION_IN_REG && location.reg == reg)
		location.kind = LOCATION_SAME;
	if (reg == state->return_reg)
		state->ip = location;
	else if (reg == KFLAME_REG_FP)
		state->fp = location;
	else if (reg == KFLAME_REG_SP)
		state->sp = location;
	else if (reg < NR_SCRATCH_REGS && location.kind == LOCATION_AT_CFA)
		state->saved_scratch |= 1U << reg;
}

void cfa_state_restore_location(struct cfa_state *state, const struct cfa_state *initial, u64 reg)
{
	if (reg == state->return_reg)
		state->ip = initial->ip;
	else if (reg == KFLAME_REG_FP)
		state->fp = initial->fp;
	else if (reg == KFLAME_REG_SP)
		state->sp = initial->sp;
}

/* Returns @location as a rule's fp_slot or ip_slot, or KFLAME_SAVED_LOST if it has no encoding. */
static s32 encode_slot(struct location location)
{
	if (location.kind == LOCATION_SAME)
		return 0;
	if (location.kind == LOCATION_AT_CFA && location.offset && !(location.offset & 7) &&
	    location.offset == (s32)location.offset)
		return (s32)location.offset;
	return KFLAME_SAVED_LOST;
}

/* Initializes @rule with the CFA of @state. Returns false if no rule can express it. */
static bool set_rule_cfa(const struct cfa_state *state, struct kflame_rule *rule)
{
	if (state->sp.kind != LOCATION_SAME &&
	    (state->sp.kind != LOCATION_IS_CFA || state->sp.offset))
		return false;
	if (state->expression.kind) {
		*rule = state->expression;
		return rule->kind == KFLAME_RULE_REG_OFFSET || rule->kind == KFLAME_RULE_DEREF;
	}
	*rule = (struct kflame_rule){
		.kind = KFLAME_RULE_REG_OFFSET,
		.base_reg = state->cfa_reg,
		.offset = (s32)state->cfa_offset,
	};
	/* longjmp() and setcontext() base the CFA on X0, the address of the target context. */
	return state->cfa_reg != KFLAME_REG_X0 && state->cfa_reg < KFLAME_NR_REGS &&
	       state->cfa_offset == rule->offset;
}

/* Sets the return address of @rule from @state. Returns false if no rule can express it. */
static bool set_rule_return_address(const struct cfa_state *state, struct kflame_rule *rule)
{
	if (state->ip.kind == LOCATION_IN_REG)
		rule->other_reg = state->ip.reg;
	else if (state->ip.kind == LOCATION_SAME)
		rule->other_reg = state->return_reg;
	else
		rule->ip_slot = encode_slot(state->ip);
	return rule->ip_slot != KFLAME_SAVED_LOST;
}

/* Adds the 16 bytes that the PLT pushed to the frame that @rule describes. */
static void add_plt_push(struct kflame_rule *rule)
{
	if (rule->kind != KFLAME_RULE_REG_OFFSET || rule->base_reg != KFLAME_REG_SP ||
	    rule->fp_slot || rule->offset > INT32_MAX - 16)
		return;
	rule->offset += 16;
	rule->ip_slot -= rule->ip_slot == 8 ? 16 : 0;
}

void cfa_state_get_rule(const struct cfa_state *state, struct kflame_rule *rule)
{
	if (state->ip.kind == LOCATION_UNDEFINED)
		*rule = (struct kflame_rule){ .kind = KFLAME_RULE_ROOT };
	else if (set_rule_cfa(state, rule) && set_rule_return_address(state, rule))
		rule->fp_slot = encode_slot(state->fp);
	else
		*rule = (struct kflame_rule){ .kind = KFLAME_RULE_UNSUPPORTED };
	if (state->after_plt_push)
		add_plt_push(rule);
	else if (state->saved_scratch == EH_RETURN_REGS)
		cfa_state_mark_eh_return(rule);
}
