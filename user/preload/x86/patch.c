// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Patches x86-64 functions: replaces five bytes at the start with a jump, and relocates the
 * displaced instructions to a trampoline. If possible, the first instruction is left intact,
 * because a uprobe on the function executes that instruction from the file and then resumes at the
 * second.
 */
#include "preload/hook.h"
#include "preload/x86/decode.h"

#define JUMP_SIZE 5
#define OPCODE_CALL 0xe8
#define OPCODE_JUMP 0xe9

/* Half of the range of rel32, so that the trampoline also reaches the object's data. */
const size_t max_branch_distance = 1UL << 30;
const size_t branch_size = JUMP_SIZE;

struct trampoline {
	u8 stub[24];
	u8 displaced[TRAMPOLINE_SIZE - 48];
	const void *hook;
	const void *handler;
	const void *return_address; /* return address that a displaced call pushes */
};

static_assert(sizeof(struct trampoline) == TRAMPOLINE_SIZE);

static bool is_reachable(const void *source, const void *target)
{
	s64 distance = (intptr_t)target - (intptr_t)source;

	return distance > INT32_MIN + TRAMPOLINE_SIZE && distance < INT32_MAX - TRAMPOLINE_SIZE;
}

/* NOLINTBEGIN(clang-analyzer-core.NullPointerArithm): @output always points into a trampoline */

/* Writes the @size bytes of @opcode and a rel32 to @target. Returns the end of the output. */
static u8 *emit_relative(u8 *output, const char *opcode, size_t size, const void *target)
{
	s32 distance = (s32)((intptr_t)target - (intptr_t)(output + size + sizeof(distance)));

	return copy_bytes(copy_bytes(output, opcode, size), &distance, sizeof(distance));
}

static u8 *emit_jump(u8 *output, const void *target)
{
	return emit_relative(output, "\xe9", 1, target);
}

/*
 * Writes the stub that passes @hook to its handler. The stub first pops the @stack_size bytes that
 * the function's first instruction pushed.
 */
static void emit_stub(struct trampoline *trampoline, const struct hook *hook, s32 stack_size)
{
	u8 *output = trampoline->stub;

	if (stack_size) {
		output = copy_bytes(output, "\x48\x8d\xa4\x24", 4); /* lea N(%rsp), %rsp */
		output = copy_bytes(output, &stack_size, sizeof(stack_size));
	}
	trampoline->hook = hook;
	if (hook->saves_registers) {
		trampoline->handler = enter_saving_registers;
		output = emit_relative(output, "\xff\x35", 2, &trampoline->hook); /* push */
	} else {
		trampoline->handler = hook->handler;
		output = emit_relative(output, "\x4c\x8b\x0d", 3, &trampoline->hook); /* to %r9 */
	}
	if (is_reachable(output, trampoline->handler))
		emit_jump(output, trampoline->handler);
	else
		emit_relative(output, "\xff\x25", 2, &trampoline->handler);
}

/*
 * Writes the equivalent of the @instruction at @code to @output. Returns the end of the output, or
 * NULL if it cannot be relocated.
 */
static u8 *relocate_instruction(struct trampoline *trampoline, u8 *output, const u8 *code,
				const struct instruction *instruction)
{
	size_t offset = instruction->displacement_offset;
	const u8 *operand;
	s32 displacement;

	if (instruction->target && !is_reachable(output, instruction->target))
		return NULL;
	switch (instruction->kind) {
	case INSTRUCTION_BREAKPOINT:
	case INSTRUCTION_IMMOVABLE:
		return NULL;
	case INSTRUCTION_CALL:
		/* The callee returns to the function itself, which has unwind information. */
		trampoline->return_address = code + instruction->length;
		output = emit_relative(output, "\xff\x35", 2, &trampoline->return_address);
		return emit_jump(output, instruction->target);
	case INSTRUCTION_JUMP:
		return emit_jump(output, instruction->target);
	case INSTRUCTION_CONDITIONAL_JUMP:
		return emit_relative(output,
				     (char[]){ 0x0f, (char)(0x80 | instruction->condition) }, 2,
				     instruction->target);
	default:
		break;
	}
	copy_bytes(output, code, instruction->length);
	if (offset) {
		operand = code + instruction->length + read_s32(code + offset);
		if (!is_reachable(output, operand))
			return NULL;
		displacement = (s32)((intptr_t)operand - (intptr_t)(output + instruction->length));
		copy_bytes(output + offset, &displacement, sizeof(displacement));
	}
	return output + instruction->length;
}

/* NOLINTEND(clang-analyzer-core.NullPointerArithm) */

/* Returns whether the function may branch into the displaced bytes, other than to the first. */
static bool may_branch_into_patch(const struct hook *hook)
{
	struct instruction instruction;

	for (const u8 *code = hook->code; code < hook->code + hook->code_size;
	     code += instruction.length) {
		if (!decode_instruction(code, &instruction) ||
		    (instruction.target > hook->code &&
		     instruction.target < hook->patch + JUMP_SIZE))
			return true;
	}
	return false;
}

/*
 * Relocates the instructions from the function's start to the end of the jump at @hook->patch.
 * Returns false if that is impossible.
 */
static bool relocate_prologue(struct trampoline *trampoline, const struct hook *hook)
{
	u8 *output = trampoline->displaced;
	struct instruction instruction;
	const u8 *code = hook->code;
	bool has_ended = false;

	if (may_branch_into_patch(hook))
		return false;
	for (; code < hook->patch + JUMP_SIZE; code += instruction.length) {
		if (!decode_instruction(code, &instruction))
			return false;
		/* The jump may extend past a short function, but only into padding. */
		if (hook->code_size ? code >= hook->code + hook->code_size : has_ended) {
			if (instruction.kind != INSTRUCTION_PADDING &&
			    instruction.kind != INSTRUCTION_BREAKPOINT)
				return false;
			continue;
		}
		output = relocate_instruction(trampoline, output, code, &instruction);
		if (!output)
			return false;
		has_ended = instruction.kind == INSTRUCTION_RETURN ||
			    instruction.kind == INSTRUCTION_JUMP;
	}
	emit_jump(output, code);
	return true;
}

original_fn *write_trampoline(u8 *memory, struct hook *hook)
{
	struct trampoline *trampoline = (struct trampoline *)memory;
	struct instruction first;

	if (!decode_instruction(hook->code, &first))
		return NULL;
	hook->patch = hook->code + first.length;
	if (!first.is_repeatable || !relocate_prologue(trampoline, hook)) {
		hook->patch = hook->code;
		first.stack_size = 0;
		if (!relocate_prologue(trampoline, hook))
			return NULL;
	}
	emit_stub(trampoline, hook, first.stack_size);
	return (original_fn *)trampoline->displaced;
}

void write_branch(u8 *code, const u8 *trampoline)
{
	emit_jump(code, trampoline);
}

const u8 *get_call_target(const u8 *code)
{
	if (*code != OPCODE_CALL && *code != OPCODE_JUMP)
		return NULL;
	return code + JUMP_SIZE + read_s32(code + 1);
}
