// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Pattern matching of DWARF expressions. Each match_*() function or macro consumes its pattern and
 * returns true, or returns false and leaves the cursor unchanged.
 */
#include <dwarf.h>

#include "unwind/dwarf_expression.h"

static bool match_bytes(struct cursor *cursor, const u8 *bytes, size_t size)
{
	return cursor_get_remaining(cursor) >= size && !memcmp(cursor->position, bytes, size) &&
	       cursor_read_bytes(cursor, size);
}

#define match_opcodes(cursor, ...) \
	match_bytes(cursor, (const u8[]){ __VA_ARGS__ }, sizeof((const u8[]){ __VA_ARGS__ }))

/* Matches one of @count opcodes from @first_opcode on, and stores which one in @index. */
static bool match_opcode_range(struct cursor *cursor, u8 first_opcode, u8 count, u8 *index)
{
	if (!cursor_get_remaining(cursor) || (u8)(*cursor->position - first_opcode) >= count)
		return false;
	*index = *cursor->position++ - first_opcode;
	return true;
}

/* Matches DW_OP_bregN, and stores N in @reg and its operand in @offset. */
static bool match_reg_offset(struct cursor *cursor, u8 *reg, s64 *offset)
{
	if (!match_opcode_range(cursor, DW_OP_breg0, KFLAME_NR_REGS, reg))
		return false;
	*offset = cursor_read_sleb(cursor);
	return true;
}

/* Parses the part of the PLT expression "+ ((ip & 15) >= N) << 3" that follows "ip & 15". */
static bool parse_plt_expression(struct cursor *cursor, struct kflame_rule *rule)
{
	u8 threshold;

	if (!match_opcode_range(cursor, DW_OP_lit0, 16, &threshold))
		return false;
	rule->kind = KFLAME_RULE_PLT;
	rule->addend = threshold;
	return match_opcodes(cursor, DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus);
}

/* Parses an optional "+ 8 * index", a dereference and an optional "+ addend" into @rule. */
static bool parse_deref_expression(struct cursor *cursor, struct kflame_rule *rule)
{
	s64 displacement;
	u64 addend = 0;

	rule->kind = KFLAME_RULE_DEREF;
	if (match_reg_offset(cursor, &rule->other_reg, &displacement)) {
		if (displacement || !match_opcodes(cursor, DW_OP_lit8, DW_OP_mul, DW_OP_plus))
			return false;
		rule->kind = KFLAME_RULE_INDEXED;
	}
	if (!match_opcodes(cursor, DW_OP_deref))
		return false;
	if (match_opcodes(cursor, DW_OP_plus_uconst))
		addend = cursor_read_uleb(cursor);
	rule->addend = (typeof(rule->addend))addend;
	return addend <= INT16_MAX && rule->addend == (s64)addend;
}

static bool parse_cfa_expression(struct cursor *cursor, struct kflame_rule *rule)
{
	s64 offset;

	if (!match_reg_offset(cursor, &rule->base_reg, &offset) || offset != (s32)offset)
		return false;
	rule->offset = (s32)offset;
	if (!cursor_get_remaining(cursor))
		return true;
	if (match_opcodes(cursor, DW_OP_breg0 + KFLAME_REG_IP, 0, DW_OP_lit15, DW_OP_and))
		return parse_plt_expression(cursor, rule);
	return parse_deref_expression(cursor, rule);
}

struct kflame_rule expression_to_rule(struct cursor expression)
{
	struct kflame_rule rule = { .kind = KFLAME_RULE_REG_OFFSET };

	if (!parse_cfa_expression(&expression, &rule) || expression.failed ||
	    cursor_get_remaining(&expression))
		return (struct kflame_rule){ .kind = KFLAME_RULE_UNSUPPORTED };
	return rule;
}

bool expression_parse_reg_offset(struct cursor expression, u8 *reg, s64 *offset)
{
	return match_reg_offset(&expression, reg, offset) && !expression.failed &&
	       !cursor_get_remaining(&expression);
}
