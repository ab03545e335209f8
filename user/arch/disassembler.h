/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decodes instructions to text. Each architecture loads its library on first use. */
#ifndef ARCH_DISASSEMBLER_H
#define ARCH_DISASSEMBLER_H

#include <gelf.h>

#include "base/base.h"

struct decoded_instruction {
	size_t size; /* in bytes; never 0 */
	char text[200];
	bool ends_flow; /* execution does not fall through to the next instruction */
	bool has_target; /* it jumps or calls to @target */
	u64 target;
};

/* One architecture's implementation of the functions below. */
struct disassembler_ops {
	size_t state_size; /* size in bytes of @state, which is zeroed before init() */
	/* Loads the library and initializes @state. Returns 0, or -1 with an error. */
	int (*init)(void *state, const GElf_Ehdr *header, bool intel_syntax);
	/* Optional. Releases the resources in @state. Also called after init() fails. */
	void (*deinit)(void *state);
	struct decoded_instruction (*decode)(void *state, const u8 *code, size_t size, u64 address);
};

struct disassembler;

/*
 * Creates a disassembler for the file with the ELF header @header. @intel_syntax applies only to
 * x86. Returns NULL with an error on failure.
 */
struct disassembler *disassembler_create(const GElf_Ehdr *header, bool intel_syntax);
void disassembler_destroy(struct disassembler *disassembler);

/*
 * Decodes the first instruction of the @size bytes at @code, which are loaded at @address. @size
 * must not be 0. An invalid encoding is returned as a .byte or .inst directive.
 */
struct decoded_instruction disassemble_instruction(struct disassembler *disassembler,
						   const u8 *code, size_t size, u64 address);

#endif
