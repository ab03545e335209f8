/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The interpreter of DWARF call frame instructions (DW_CFA_*). */
#ifndef UNWIND_CFA_PROGRAM_H
#define UNWIND_CFA_PROGRAM_H

#include "unwind/fde.h"
#include "unwind/row_sink.h"

/*
 * Executes the instructions of @fde, emits at least one row to @sink, and stores the last row's
 * rule in @last_rule. From an invalid instruction on, the rule is KFLAME_RULE_UNSUPPORTED.
 */
void cfa_program_run(const struct fde *fde, const struct row_sink *sink,
		     struct kflame_rule *last_rule);

#endif
