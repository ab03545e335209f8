// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Patches arm64 functions: replaces the first instruction with a branch, and relocates it to a
 * trampoline. That instruction may be a BTI landing pad, which is no longer needed once mprotect()
 * has cleared PROT_BTI.
 */
#include "preload/hook.h"

#define B 0x14000000U
#define BL 0x94000000U
#define BRANCH_MASK 0xfc000000U
#define BR_X17 0xd61f0220U
#define LDR_LITERAL 0x58000000U
#define HOOK_ARGUMENT_REGISTER 5

/* Less than the range of B, so that a relocated conditional branch reaches its target too. */
const size_t max_branch_distance = 120UL << 20;
const size_t branch_size = sizeof(u32);

struct trampoline {
	u32 stub[4];
	u32 displaced[4];
	const void *hook;
	const void *handler;
	const void *operand; /* address that a displaced ADR or ADRP computes */
};

static_assert(sizeof(struct trampoline) <= TRAMPOLINE_SIZE);

/* Returns the signed field of @width bits that starts at bit @shift. */
static s64 get_signed_field(u32 instruction, int shift, int width)
{
	return (s64)((u64)instruction << (64 - shift - width)) >> (64 - width);
}

/* Writes a branch to @target at @output. Returns false if @target is out of range. */
static bool emit_branch(u32 *output, const void *target)
{
	s64 distance = ((intptr_t)target - (intptr_t)output) / 4;

	*output = B | ((u32)distance & ~BRANCH_MASK);
	return get_signed_field(*output, 0, 26) == distance;
}

static void emit_load(u32 *output, u32 register_number, const void *literal)
{
	*output = LDR_LITERAL | (u32)((const u32 *)literal - output) << 5 | register_number;
}

/* Returns the offset width in bits if @instruction is B.cond, CBZ, CBNZ, TBZ or TBNZ, or else 0. */
static int get_conditional_width(u32 instruction)
{
	if ((instruction & 0xff000000) == 0x54000000 || (instruction & 0x7e000000) == 0x34000000)
		return 19;
	return (instruction & 0x7e000000) == 0x36000000 ? 14 : 0;
}

/*
 * Writes the equivalent of the instruction at @code to @trampoline, followed by a branch to the
 * next instruction. Returns false if it cannot be relocated.
 */
static bool relocate_instruction(struct trampoline *trampoline, const u32 *code)
{
	u32 instruction = *code, *output = trampoline->displaced;
	int width = get_conditional_width(instruction);

	if ((instruction & BRANCH_MASK) == B)
		return emit_branch(output, code + get_signed_field(instruction, 0, 26));
	/* BL, a load of a literal, and BRK. */
	if ((instruction & BRANCH_MASK) == BL || (instruction & 0x3b000000) == 0x18000000 ||
	    (instruction & 0xffe0001f) == 0xd4200000)
		return false;
	if (width) {
		output[0] = (instruction & ~(((1U << width) - 1) << 5)) | 2 << 5;
		return emit_branch(output + 1, code + 1) &&
		       emit_branch(output + 2, code + get_signed_field(instruction, 5, width));
	}
	if ((instruction & 0x1f000000) == 0x10000000) { /* ADR and ADRP */
		s64 offset = get_signed_field(instruction, 5, 19) * 4 + (instruction >> 29 & 3);

		trampoline->operand = instruction >> 31 ?
					      (u8 *)((uintptr_t)code & -4096UL) + offset * 4096 :
					      (const u8 *)code + offset;
		emit_load(output, instruction & 0x1f, &trampoline->operand);
	} else {
		*output = instruction;
	}
	return emit_branch(output + 1, code + 1);
}

original_fn *write_trampoline(u8 *memory, struct hook *hook)
{
	struct trampoline *trampoline = (struct trampoline *)memory;

	if (!relocate_instruction(trampoline, (const u32 *)hook->code))
		return NULL;
	hook->patch = hook->code;
	trampoline->hook = hook;
	trampoline->handler =
		hook->saves_registers ? (void *)enter_saving_registers : (void *)hook->handler;
	emit_load(&trampoline->stub[0], hook->saves_registers ? 16 : HOOK_ARGUMENT_REGISTER,
		  &trampoline->hook);
	emit_load(&trampoline->stub[1], 17, &trampoline->handler);
	trampoline->stub[2] = BR_X17;
	return (original_fn *)trampoline->displaced;
}

void write_branch(u8 *code, const u8 *trampoline)
{
	emit_branch((u32 *)code, trampoline);
	__builtin___clear_cache((char *)code, (char *)code + sizeof(u32));
}

const u8 *get_call_target(const u8 *code)
{
	u32 instruction = (uintptr_t)code % 4 ? 0 : *(const u32 *)code;

	if ((instruction & BRANCH_MASK) != B && (instruction & BRANCH_MASK) != BL)
		return NULL;
	return code + get_signed_field(instruction, 0, 26) * 4;
}
