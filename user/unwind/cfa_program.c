// SPDX-License-Identifier: GPL-2.0-or-later
/* Executes the call frame instructions of a CIE and an FDE, and emits a rule for each row. */
#include <dwarf.h>

#include "arch/native.h"
#include "unwind/dwarf_expression.h"
#include "unwind/cfa_program.h"

#define OPERAND_MASK 0x3f /* operand bits of DW_CFA_advance_loc, _offset and _restore */
#define MAX_STATE_STACK_DEPTH 16
#define NEGATE_RA_STATE_WITH_PC 0x2c /* DW_CFA_AARCH64_negate_ra_state_with_pc */

struct cfa_interpreter {
	const struct fde *fde;
	struct cfa_state state;
	struct cfa_state initial; /* the state after the CIE's instructions */
	struct cfa_state state_stack[MAX_STATE_STACK_DEPTH]; /* for DW_CFA_remember_state */
	unsigned int stack_depth;
};

static s64 scale_offset(const struct cfa_interpreter *interpreter, u64 factored_offset)
{
	return (s64)(factored_offset * (u64)interpreter->fde->cie.data_factor);
}

static void set_location(struct cfa_interpreter *interpreter, u64 reg, enum location_kind kind,
			 s64 offset)
{
	cfa_state_set_location(&interpreter->state, reg,
			       (struct location){ .kind = kind, .offset = offset });
}

/* Reads a ULEB128 length and returns that many bytes as a cursor, which has failed on error. */
static struct cursor read_block(struct cursor *cursor)
{
	u64 size = cursor_read_uleb(cursor);
	const void *block = cursor_read_bytes(cursor, size);

	return block ? cursor_create(block, size) : *cursor;
}

/*
 * Reads the operands of @opcode that follow its register number, and returns the location that they
 * describe. Fails @cursor if @opcode is unknown.
 */
static struct location read_location(const struct cfa_interpreter *interpreter,
				     struct cursor *cursor, u8 opcode)
{
	struct location location = { .kind = LOCATION_AT_CFA };
	u64 reg;

	switch (opcode) {
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		location.kind = LOCATION_IS_CFA;
		[[fallthrough]];
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		location.offset = scale_offset(
			interpreter,
			cursor_read_leb128(cursor, opcode == DW_CFA_val_offset_sf ||
							   opcode == DW_CFA_offset_extended_sf));
		break;
	case DW_CFA_GNU_negative_offset_extended:
		location.offset = scale_offset(interpreter, -cursor_read_uleb(cursor));
		break;
	case DW_CFA_undefined:
		location.kind = LOCATION_UNDEFINED;
		break;
	case DW_CFA_same_value:
		location.kind = LOCATION_SAME;
		break;
	case DW_CFA_register:
		reg = cursor_read_uleb(cursor);
		location.kind = reg < KFLAME_NR_REGS ? LOCATION_IN_REG : LOCATION_UNSUPPORTED;
		location.reg = reg;
		break;
	case DW_CFA_expression:
		location.kind = LOCATION_AT_REG;
		if (!expression_parse_reg_offset(read_block(cursor), &location.reg,
						 &location.offset))
			location.kind = LOCATION_UNSUPPORTED;
		break;
	case DW_CFA_val_expression:
		read_block(cursor);
		location.kind = LOCATION_UNSUPPORTED;
		break;
	default:
		cursor_fail(cursor);
	}
	return location;
}

static void define_cfa_register(struct cfa_state *state, u64 reg)
{
	state->cfa_reg = reg;
	state->expression.kind = KFLAME_RULE_NONE;
}

/* Executes an infrequent instruction, @opcode. None of these advances the code address. */
static void execute_rare_instruction(struct cfa_interpreter *interpreter, struct cursor *cursor,
				     u8 opcode)
{
	struct cfa_state *state = &interpreter->state;
	u64 reg;

	switch (opcode) {
	case DW_CFA_def_cfa_sf:
		define_cfa_register(state, cursor_read_uleb(cursor));
		[[fallthrough]];
	case DW_CFA_def_cfa_offset_sf:
		state->cfa_offset = scale_offset(interpreter, cursor_read_sleb(cursor));
		break;
	case DW_CFA_def_cfa_register:
		define_cfa_register(state, cursor_read_uleb(cursor));
		break;
	case DW_CFA_def_cfa_expression:
		state->expression = expression_to_rule(read_block(cursor));
		break;
	case DW_CFA_remember_state:
		if (interpreter->stack_depth < MAX_STATE_STACK_DEPTH)
			interpreter->state_stack[interpreter->stack_depth++] = *state;
		else
			cursor_fail(cursor);
		break;
	case DW_CFA_restore_state:
		if (interpreter->stack_depth)
			*state = interpreter->state_stack[--interpreter->stack_depth];
		else
			cursor_fail(cursor);
		break;
	case DW_CFA_restore_extended:
		cfa_state_restore_location(state, &interpreter->initial, cursor_read_uleb(cursor));
		break;
	case DW_CFA_GNU_args_size:
		cursor_read_uleb(cursor);
		break;
	case DW_CFA_AARCH64_negate_ra_state:
	case NEGATE_RA_STATE_WITH_PC:
		/* The unwinder always strips pointer authentication codes. */
		break;
	default:
		reg = cursor_read_uleb(cursor);
		cfa_state_set_location(state, reg, read_location(interpreter, cursor, opcode));
	}
}

/*
 * Reads the operand of DW_CFA_set_loc, and returns its distance in bytes from @function_offset, the
 * current offset in the function. Fails @cursor if the target precedes that offset.
 */
static u64 read_set_loc_advance(const struct fde *fde, struct cursor *cursor, u64 function_offset)
{
	u64 target = cie_read_address(&fde->cie, cursor) - fde->address;

	if (target < function_offset)
		cursor_fail(cursor);
	return target - function_offset;
}

/*
 * Executes the instruction at @cursor, at @function_offset bytes into the function. Returns the
 * number of code bytes by which it advances.
 */
static __always_inline u64 execute_instruction(struct cfa_interpreter *interpreter,
					       struct cursor *cursor, u64 function_offset)
{
	u64 factor = interpreter->fde->cie.code_factor;
	u8 opcode = *cursor->position++, operand = opcode & OPERAND_MASK;

	/* Fast path for the two most frequent instructions. */
	if (opcode - operand == DW_CFA_advance_loc)
		return operand * factor;
	if (opcode == DW_CFA_def_cfa_offset) {
		interpreter->state.cfa_offset = (s64)cursor_read_uleb(cursor);
		return 0;
	}
	switch (opcode > OPERAND_MASK ? opcode - operand : opcode) {
	case DW_CFA_advance_loc1:
		return cursor_read_fixed(cursor, 1) * factor;
	case DW_CFA_advance_loc2:
		return cursor_read_fixed(cursor, 2) * factor;
	case DW_CFA_advance_loc4:
		return cursor_read_fixed(cursor, 4) * factor;
	case DW_CFA_set_loc:
		return read_set_loc_advance(interpreter->fde, cursor, function_offset);
	case DW_CFA_def_cfa:
		define_cfa_register(&interpreter->state, cursor_read_uleb(cursor));
		interpreter->state.cfa_offset = (s64)cursor_read_uleb(cursor);
		break;
	case DW_CFA_offset:
		set_location(interpreter, operand, LOCATION_AT_CFA,
			     scale_offset(interpreter, cursor_read_uleb(cursor)));
		break;
	case DW_CFA_restore:
		cfa_state_restore_location(&interpreter->state, &interpreter->initial, operand);
		break;
	case DW_CFA_nop:
		break;
	default:
		execute_rare_instruction(interpreter, cursor, opcode);
	}
	return 0;
}

/* Initializes @interpreter by executing the CIE of @fde. Returns false if the CIE is invalid. */
static bool init_interpreter(struct cfa_interpreter *interpreter, const struct fde *fde)
{
	struct cursor cursor = fde->cie.program;

	interpreter->fde = fde;
	interpreter->stack_depth = 0;
	if (!cfa_state_init(&interpreter->state, fde->cie.return_reg, fde->cie.is_signal,
			    &fde->program))
		return false;
	interpreter->initial = interpreter->state;
	while (cursor_get_remaining(&cursor))
		if (execute_instruction(interpreter, &cursor, 0))
			return false;
	interpreter->initial = interpreter->state;
	return !cursor.failed;
}

void cfa_program_run(const struct fde *fde, const struct row_sink *sink,
		     struct kflame_rule *last_rule)
{
	struct cursor cursor = fde->program;
	u64 offset = sink->start;
	struct cfa_interpreter interpreter;

	if (!init_interpreter(&interpreter, fde))
		cursor_fail(&cursor);
	while (cursor_get_remaining(&cursor)) {
		u64 advance = execute_instruction(&interpreter, &cursor, offset - sink->start);

		if (!advance)
			continue;
		if (advance >= sink->end - offset || cursor.failed)
			break;
		if (!sink->needs_last_row_only) {
			cfa_state_get_rule(&interpreter.state, last_rule);
			sink->add_row(sink->context, offset, last_rule);
		}
		offset += advance;
	}
	if (cursor.failed)
		*last_rule = (struct kflame_rule){ .kind = KFLAME_RULE_UNSUPPORTED };
	else
		cfa_state_get_rule(&interpreter.state, last_rule);
	sink->add_row(sink->context, offset, last_rule);
}
