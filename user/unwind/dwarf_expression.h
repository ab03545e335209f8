/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Matches the few forms of DWARF expression that occur in call frame information. */
#ifndef UNWIND_DWARF_EXPRESSION_H
#define UNWIND_DWARF_EXPRESSION_H

#include "base/cursor.h"
#include "uapi/kflame_unwind.h"

/*
 * Converts the CFA expression @expression to a rule that has no saved registers. The rule's kind is
 * KFLAME_RULE_UNSUPPORTED if the form is not recognized.
 */
struct kflame_rule expression_to_rule(struct cursor expression);

/* Parses @expression as a register, @reg, plus @offset. Returns false for any other form. */
bool expression_parse_reg_offset(struct cursor expression, u8 *reg, s64 *offset);

#endif
