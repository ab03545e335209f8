// SPDX-License-Identifier: GPL-2.0-or-later
/* Disassembles 64-bit and 32-bit x86 code with Zydis, which supports all of AVX-512. */
#include "arch/disassembler.h"

#include <Zydis/Zydis.h>

#include "arch/x86/ops.h"
#include "base/dynamic_library.h"

struct zydis_state {
	ZydisDecoder decoder;
	ZydisFormatter formatter;
	typeof(ZydisDecoderDecodeFull) *decode;
	typeof(ZydisFormatterFormatInstruction) *format;
};

static int init_zydis(void *state, const GElf_Ehdr *header, bool intel_syntax)
{
	struct zydis_state *zydis = state;
	static const ZydisFormatterProperty disabled_properties[] = {
		ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
		ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_FORMATTER_PROP_IMM_PADDING
	};
	__cleanup_free char *library =
		xasprintf("libZydis.so.%d.%d", ZYDIS_VERSION_MAJOR(ZYDIS_VERSION),
			  ZYDIS_VERSION_MINOR(ZYDIS_VERSION));
	bool is_64_bit = header->e_machine == EM_X86_64;

	zydis->decode = LOAD_LIBRARY_FUNCTION(library, ZydisDecoderDecodeFull);
	zydis->format = LOAD_LIBRARY_FUNCTION(library, ZydisFormatterFormatInstruction);
	if (!zydis->decode || !zydis->format)
		return -1;
	LOAD_LIBRARY_FUNCTION(library, ZydisDecoderInit)
	(&zydis->decoder,
	 is_64_bit ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LONG_COMPAT_32,
	 is_64_bit ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
	LOAD_LIBRARY_FUNCTION(library, ZydisFormatterInit)
	(&zydis->formatter, intel_syntax ? ZYDIS_FORMATTER_STYLE_INTEL : ZYDIS_FORMATTER_STYLE_ATT);
	for (size_t i = 0; i < ARRAY_SIZE(disabled_properties); i++)
		LOAD_LIBRARY_FUNCTION(library, ZydisFormatterSetProperty)(
			&zydis->formatter, disabled_properties[i], 0);
	/* A module's displacements are unrelocated, so adding %rip would show a wrong address. */
	LOAD_LIBRARY_FUNCTION(library, ZydisFormatterSetProperty)
	(&zydis->formatter, ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, header->e_type == ET_REL);
	return 0;
}

static struct decoded_instruction decode_with_zydis(void *state, const u8 *code, size_t size,
						    u64 address)
{
	struct zydis_state *zydis = state;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction instruction;
	struct decoded_instruction decoded = { 1 };

	if (ZYAN_FAILED(zydis->decode(&zydis->decoder, code, size, &instruction, operands))) {
		snprintf(decoded.text, sizeof(decoded.text), ".byte 0x%02x", *code);
		return decoded;
	}
	zydis->format(&zydis->formatter, &instruction, operands, instruction.operand_count_visible,
		      decoded.text, sizeof(decoded.text), address, NULL);
	decoded.size = instruction.length;
	decoded.ends_flow = instruction.meta.category == ZYDIS_CATEGORY_RET ||
			    instruction.meta.category == ZYDIS_CATEGORY_UNCOND_BR;
	decoded.has_target = instruction.raw.imm[0].is_relative;
	decoded.target = address + decoded.size + instruction.raw.imm[0].value.s;
	return decoded;
}

const struct disassembler_ops x86_disassembler_ops = {
	.state_size = sizeof(struct zydis_state),
	.init = init_zydis,
	.decode = decode_with_zydis,
};
