/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The arm64 part of arch/cfa_state.h. Rules keep only the frame pointer and return address. */
#ifndef ARCH_ARM64_CFA_STATE_H
#define ARCH_ARM64_CFA_STATE_H

#include "arch/cfa_state.h"

struct cfa_state {
	s64 cfa_offset;
	u64 cfa_reg;
	struct kflame_rule expression; /* computes the CFA instead, unless its kind is NONE */
	struct location fp;
	struct location ip;
	struct location sp;
	u8 return_reg; /* DWARF number of the return address register, from the CIE */
	u8 saved_scratch; /* bitmask of X0 to X4: set if ever saved on the stack */
	bool after_plt_push; /* the PLT pushed 16 bytes that the CFI omits from the frame */
};

bool cfa_state_init(struct cfa_state *state, u64 return_reg, bool is_signal,
		    const struct cursor *program);
void cfa_state_get_rule(const struct cfa_state *state, struct kflame_rule *rule);

#endif
