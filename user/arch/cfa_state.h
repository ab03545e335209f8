/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The register state of a CFA program, and its conversion to a rule. This is the part that all
 * architectures share: include arch/native.h for the rest. Each architecture defines struct
 * cfa_state and these two functions, which may be inline:
 *
 * bool cfa_state_init(state, return_reg, is_signal, program) initializes @state for an FDE with
 * the instructions @program. @return_reg and @is_signal come from its CIE. Returns false if
 * @return_reg is invalid on the architecture.
 *
 * void cfa_state_get_rule(state, rule) converts @state to @rule, whose kind is
 * KFLAME_RULE_UNSUPPORTED if no rule can express the state.
 */
#ifndef ARCH_CFA_STATE_H
#define ARCH_CFA_STATE_H

#include "base/cursor.h"
#include "uapi/kflame_unwind.h"

struct cfa_state;

/* The location of the caller's value of a register: DWARF's register rule. */
enum location_kind {
	LOCATION_SAME,
	LOCATION_UNDEFINED,
	LOCATION_AT_CFA, /* in memory at CFA + offset */
	LOCATION_AT_REG, /* in memory at reg + offset */
	LOCATION_IN_REG,
	LOCATION_IS_CFA, /* the value is CFA + offset */
	LOCATION_UNSUPPORTED,
};

struct location {
	s64 offset;
	u8 kind; /* enum location_kind */
	u8 reg; /* DWARF register number, for LOCATION_AT_REG and LOCATION_IN_REG */
};

/*
 * Converts @rule, of a function that uses __builtin_eh_return(), to KFLAME_RULE_EH_RETURN. It
 * becomes KFLAME_RULE_UNSUPPORTED unless its CFA is a register plus an offset.
 */
static inline void cfa_state_mark_eh_return(struct kflame_rule *rule)
{
	if (rule->kind == KFLAME_RULE_REG_OFFSET)
		rule->kind = KFLAME_RULE_EH_RETURN;
	else
		*rule = (struct kflame_rule){ .kind = KFLAME_RULE_UNSUPPORTED };
}

/* Records in @state that the caller's value of the DWARF register @reg is at @location. */
void cfa_state_set_location(struct cfa_state *state, u64 reg, struct location location);

/* Resets the location of @reg in @state to its location in @initial, for DW_CFA_restore. */
void cfa_state_restore_location(struct cfa_state *state, const struct cfa_state *initial, u64 reg);

#endif
