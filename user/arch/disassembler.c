// SPDX-License-Identifier: GPL-2.0-or-later
/* Dispatches disassembly to the struct disassembler_ops of a file's architecture. */
#include "arch/disassembler.h"

#include "arch/arch.h"
#include "base/error.h"

struct disassembler {
	const struct disassembler_ops *ops;
	void *state;
};

struct disassembler *disassembler_create(const GElf_Ehdr *header, bool intel_syntax)
{
	const struct arch_ops *arch = arch_find_by_machine(header->e_machine);
	struct disassembler *disassembler;

	if (!arch) {
		error_set("cannot disassemble: unsupported architecture, expected x86 or arm64");
		return NULL;
	}
	disassembler = XNEW(struct disassembler);
	disassembler->ops = arch->disassembler;
	disassembler->state = xcalloc(1, disassembler->ops->state_size);
	if (!disassembler->ops->init(disassembler->state, header, intel_syntax))
		return disassembler;
	error_set("cannot disassemble: %s", error_get_message());
	disassembler_destroy(disassembler);
	return NULL;
}

void disassembler_destroy(struct disassembler *disassembler)
{
	if (!disassembler)
		return;
	if (disassembler->ops->deinit)
		disassembler->ops->deinit(disassembler->state);
	free(disassembler->state);
	free(disassembler);
}

struct decoded_instruction disassemble_instruction(struct disassembler *disassembler,
						   const u8 *code, size_t size, u64 address)
{
	return disassembler->ops->decode(disassembler->state, code, size, address);
}
