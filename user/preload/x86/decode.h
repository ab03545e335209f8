/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decodes the length and the relative operand of an x86-64 instruction. */
#ifndef PRELOAD_X86_DECODE_H
#define PRELOAD_X86_DECODE_H

#include "preload/freestanding.h"

enum instruction_kind {
	INSTRUCTION_OTHER,
	INSTRUCTION_PADDING, /* a nop */
	INSTRUCTION_BREAKPOINT,
	INSTRUCTION_RETURN, /* ret, ud2 or an indirect jump: no successor or relative target */
	INSTRUCTION_JUMP,
	INSTRUCTION_CONDITIONAL_JUMP,
	INSTRUCTION_CALL,
	INSTRUCTION_IMMOVABLE, /* an indirect call, loop, jrcxz or xbegin */
};

struct instruction {
	enum instruction_kind kind;
	u8 length; /* bytes */
	u8 condition; /* condition code of a conditional jump */
	u8 displacement_offset; /* byte offset of a RIP-relative displacement, or 0 */
	/* At a function's entry, it is safe to execute again after popping @stack_size bytes. */
	bool is_repeatable;
	s32 stack_size; /* bytes that the instruction subtracts from %rsp */
	const u8 *target; /* target of a relative branch, or NULL */
};

/* Decodes the bytes at @code into @instruction. Returns false if the opcode is unsupported. */
__attribute__((visibility("hidden"))) bool decode_instruction(const u8 *code,
							      struct instruction *instruction);

static inline s32 read_s32(const u8 *bytes)
{
	return (s32)(bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (u32)bytes[3] << 24);
}

#endif
