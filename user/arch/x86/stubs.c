// SPDX-License-Identifier: GPL-2.0-or-later
/* Decodes the stubs of x86-64 files: the PLT, _init, _fini and functions that only jump. */
#include "arch/x86/ops.h"

#define MAX_STUB_SIZE 32
#define STUB_ALIGNMENT 16
#define ENDBR64 0xfa1e0ff3U
#define JMP_REL32 0xe9
#define JMP_REL8 0xeb

enum instruction_kind {
	PADDING,
	NO_STACK_EFFECT,
	PUSH,
	PUSH_LINK_MAP,
	JUMP,
	JUMP_THROUGH_SLOT
};

struct plt_instruction {
	u8 opcode[4];
	u8 opcode_size;
	u8 size;
	enum instruction_kind kind;
};

/* Every instruction that bfd, gold, lld and mold emit in a PLT. */
static const struct plt_instruction plt_instructions[] = {
	{ { 0xff, 0x25 }, 2, 6, JUMP_THROUGH_SLOT },
	{ { 0x68 }, 1, 5, PUSH }, /* push $index */
	{ { 0xe9 }, 1, 5, JUMP },
	{ { 0xf3, 0x0f, 0x1e, 0xfa }, 4, 4, NO_STACK_EFFECT }, /* endbr64 */
	{ { 0xf2 }, 1, 1, NO_STACK_EFFECT }, /* the bnd prefix */
	{ { 0x41, 0xbb }, 2, 6, NO_STACK_EFFECT }, /* mov $index, %r11d */
	{ { 0x41, 0x53 }, 2, 2, PUSH }, /* push %r11 */
	{ { 0xff, 0x35 }, 2, 6, PUSH_LINK_MAP },
	{ { 0xcc }, 1, 1, PADDING },
	{ { 0x90 }, 1, 1, PADDING },
	{ { 0x66 }, 1, 1, PADDING },
	{ { 0x0f, 0x1f, 0x00 }, 3, 3, PADDING },
	{ { 0x0f, 0x1f, 0x40 }, 3, 4, PADDING },
	{ { 0x0f, 0x1f, 0x44 }, 3, 5, PADDING },
};

/* Returns the entry of plt_instructions that the @size bytes at @code start with, or NULL. */
static const struct plt_instruction *find_plt_instruction(const u8 *code, size_t size)
{
	for (const struct plt_instruction *entry = plt_instructions;
	     entry < plt_instructions + ARRAY_SIZE(plt_instructions); entry++)
		if (*code == entry->opcode[0] && entry->size <= size &&
		    !memcmp(code, entry->opcode, entry->opcode_size))
			return entry;
	return NULL;
}

size_t x86_decode_plt_stub(struct elf_span code, struct plt_stub *stub)
{
	const u8 *bytes = code.data;
	s32 displacement;

	for (size_t offset = 0; offset < MIN(code.size, MAX_STUB_SIZE);) {
		const struct plt_instruction *instruction =
			find_plt_instruction(bytes + offset, code.size - offset);

		if (!instruction)
			break;
		offset += instruction->size;
		switch (instruction->kind) {
		case PADDING:
			return offset;
		case NO_STACK_EFFECT:
			break;
		case PUSH_LINK_MAP:
			/* The symbol index is always pushed before the link map. */
			stub->nr_inherited_pushes = !stub->nr_pushes;
			[[fallthrough]];
		case PUSH:
			if (stub->nr_pushes == PLT_MAX_PUSHES)
				return offset;
			stub->push_ends[stub->nr_pushes++] = offset;
			break;
		case JUMP_THROUGH_SLOT:
			memcpy(&displacement, bytes + offset - 4, 4);
			stub->slot = code.address + offset + displacement;
			[[fallthrough]];
		case JUMP:
			stub->size = offset;
			return offset;
		}
	}
	return MIN(code.size, STUB_ALIGNMENT - code.address % STUB_ALIGNMENT);
}

/*
 * The linker concatenates _init and _fini from fragments without CFI. The expected code is:
 * [endbr64;] sub $8, %rsp; ...; add $8, %rsp; ret
 */
bool x86_decode_init_fini(struct elf_span code, struct plt_stub *stub)
{
	const u8 *bytes = code.data;

	if (code.size < 9 || code.size > UINT8_MAX)
		return false;
	*stub = (struct plt_stub){ .size = code.size - 1, .nr_pushes = 1 };
	stub->push_ends[0] = memcmp(bytes, "\xf3\x0f\x1e\xfa", 4) ? 4 : 8;
	return !memcmp(bytes + stub->push_ends[0] - 4, "\x48\x83\xec\x08", 4) &&
	       !memcmp(bytes + code.size - 5, "\x48\x83\xc4\x08\xc3", 5);
}

bool x86_decode_entry_jump(struct cursor image, u64 offset, u64 *target)
{
	const u8 *base = image.position;
	struct cursor lookahead;
	s64 displacement;
	u8 opcode;

	cursor_read_bytes(&image, offset);
	lookahead = image;
	if (cursor_read_fixed(&lookahead, 4) == ENDBR64)
		image = lookahead;
	opcode = cursor_read_fixed(&image, 1);
	if (opcode == JMP_REL32)
		displacement = (s32)cursor_read_fixed(&image, 4);
	else if (opcode == JMP_REL8)
		displacement = (int8_t)cursor_read_fixed(&image, 1);
	else
		return false;
	*target = image.position - base + displacement;
	return !image.failed;
}
