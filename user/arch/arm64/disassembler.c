// SPDX-License-Identifier: GPL-2.0-or-later
/* Disassembles arm64 code with Capstone. */
#include "arch/disassembler.h"

#include <capstone/capstone.h>

#include "arch/arm64/ops.h"
#include "base/dynamic_library.h"

#define INSTRUCTION_SIZE 4

struct capstone_state {
	csh handle;
	cs_insn *instruction;
	typeof(cs_disasm_iter) *decode_next;
	typeof(cs_free) *free_instruction;
	typeof(cs_close) *close;
};

static int init_capstone(void *state, const GElf_Ehdr *header, bool intel_syntax)
{
	struct capstone_state *capstone = state;
	__cleanup_free char *library = xasprintf("libcapstone.so.%d", CS_API_MAJOR);

	capstone->decode_next = LOAD_LIBRARY_FUNCTION(library, cs_disasm_iter);
	capstone->free_instruction = LOAD_LIBRARY_FUNCTION(library, cs_free);
	capstone->close = LOAD_LIBRARY_FUNCTION(library, cs_close);
	if (!capstone->decode_next || !capstone->free_instruction || !capstone->close)
		return -1;
	if (LOAD_LIBRARY_FUNCTION(library, cs_open)(CS_ARCH_ARM64, CS_MODE_ARM, &capstone->handle))
		return fail("%s was built without arm64 support", library);
	capstone->instruction = LOAD_LIBRARY_FUNCTION(library, cs_malloc)(capstone->handle);
	return capstone->instruction ? 0 : fail("out of memory");
}

static void deinit_capstone(void *state)
{
	struct capstone_state *capstone = state;

	if (capstone->instruction)
		capstone->free_instruction(capstone->instruction, 1);
	if (capstone->handle)
		capstone->close(&capstone->handle);
}

static struct decoded_instruction decode_with_capstone(void *state, const u8 *code, size_t size,
						       u64 address)
{
	struct capstone_state *capstone = state;
	struct decoded_instruction decoded = { MIN(size, INSTRUCTION_SIZE) };
	const cs_insn *instruction = capstone->instruction;
	uint64_t next_address = address;
	const char *immediate;
	u32 encoding = 0;

	memcpy(&encoding, code, decoded.size);
	if (!capstone->decode_next(capstone->handle, &code, &size, &next_address,
				   capstone->instruction)) {
		snprintf(decoded.text, sizeof(decoded.text), ".inst 0x%08x", encoding);
		return decoded;
	}
	snprintf(decoded.text, sizeof(decoded.text), "%s%s%s", instruction->mnemonic,
		 *instruction->op_str ? " " : "", instruction->op_str);
	decoded.ends_flow = instruction->id == ARM64_INS_RET || !strcmp(instruction->mnemonic, "b");
	immediate = strrchr(instruction->op_str, '#');
	decoded.has_target =
		immediate && (instruction->id == ARM64_INS_B || instruction->id == ARM64_INS_BL);
	decoded.target = immediate ? strtoull(immediate + 1, NULL, 0) : 0;
	return decoded;
}

const struct disassembler_ops arm64_disassembler_ops = {
	.state_size = sizeof(struct capstone_state),
	.init = init_capstone,
	.deinit = deinit_capstone,
	.decode = decode_with_capstone,
};
