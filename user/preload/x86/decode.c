// SPDX-License-Identifier: GPL-2.0-or-later
/* A table-driven x86-64 instruction decoder, for relocating function prologues. */
#include "preload/x86/decode.h"

#define MAX_PREFIX_COUNT 14

/*
 * The operands of each opcode, in rows of 16:
 *   .  none                m  ModRM                  p  prefix                 x  unsupported
 *   b  8-bit immediate     B  ModRM and b            w  16-bit immediate       e  w and b
 *   z  16 or 32 bits       Z  ModRM and z            v  16, 32 or 64 bits      a  64-bit address
 *   j  8-bit branch        J  32-bit branch          t  ModRM, and b or z if it is a test
 */
static const char one_byte_operands[16][17] = {
	"mmmmbzxxmmmmbzxx", /* 0x00 */
	"mmmmbzxxmmmmbzxx", /* 0x10 */
	"mmmmbzpxmmmmbzpx", /* 0x20 */
	"mmmmbzpxmmmmbzpx", /* 0x30 */
	"pppppppppppppppp", /* 0x40 */
	"................", /* 0x50 */
	"xxxmppppzZbB....", /* 0x60 */
	"jjjjjjjjjjjjjjjj", /* 0x70 */
	"BZxBmmmmmmmmmmmm", /* 0x80 */
	"..........x.....", /* 0x90 */
	"aaaa....bz......", /* 0xa0 */
	"bbbbbbbbvvvvvvvv", /* 0xb0 */
	"BBw.xxBZe.w..bx.", /* 0xc0 */
	"mmmmxxx.mmmmmmmm", /* 0xd0 */
	"jjjjbbbbJJxj....", /* 0xe0 */
	"p.pp..tt......mm", /* 0xf0 */
};

static const char two_byte_operands[16][17] = {
	"mmmmx.....x.xm.x", /* 0x00 */
	"mmmmmmmmmmmmmmmm", /* 0x10 */
	"mmmmxxxxmmmmmmmm", /* 0x20 */
	"......x.xxxxxxxx", /* 0x30 */
	"mmmmmmmmmmmmmmmm", /* 0x40 */
	"mmmmmmmmmmmmmmmm", /* 0x50 */
	"mmmmmmmmmmmmmmmm", /* 0x60 */
	"BBBBmmm.mmxxmmmm", /* 0x70 */
	"JJJJJJJJJJJJJJJJ", /* 0x80 */
	"mmmmmmmmmmmmmmmm", /* 0x90 */
	"...mBmxx...mBmmm", /* 0xa0 */
	"mmmmmmmmmmBmmmmm", /* 0xb0 */
	"mmBmBBBm........", /* 0xc0 */
	"mmmmmmmmmmmmmmmm", /* 0xd0 */
	"mmmmmmmmmmmmmmmm", /* 0xe0 */
	"mmmmmmmmmmmmmmmm", /* 0xf0 */
};

struct decoder {
	const u8 *cursor;
	u8 map; /* 0 for one-byte opcodes, and 1, 2 and 3 for 0f, 0f 38 and 0f 3a */
	u8 opcode;
	u8 modrm;
	u8 extension; /* the reg field of ModRM */
	u8 rex;
	bool is_16_bit;
	bool has_32_bit_address;
};

static char get_operands(u8 map, u8 opcode)
{
	return (map ? two_byte_operands : one_byte_operands)[opcode >> 4][opcode & 0xf];
}

static void read_prefixes(struct decoder *decoder)
{
	for (int i = 0; i < MAX_PREFIX_COUNT && get_operands(0, *decoder->cursor) == 'p'; i++) {
		u8 prefix = *decoder->cursor++;

		decoder->rex = (prefix & 0xf0) == 0x40 ? prefix : 0;
		decoder->is_16_bit |= prefix == 0x66;
		decoder->has_32_bit_address |= prefix == 0x67;
	}
}

/* Consumes the opcode, and returns its operand code, as in the tables above. */
static char read_opcode(struct decoder *decoder)
{
	const u8 *code = decoder->cursor;

	if (code[0] == 0x0f) {
		decoder->map = code[1] == 0x38 ? 2 : code[1] == 0x3a ? 3 : 1;
		code += decoder->map == 1 ? 1 : 2;
	} else if (code[0] == 0xc5) { /* two-byte VEX */
		decoder->map = 1;
		code += 2;
	} else if (code[0] == 0xc4 || code[0] == 0x62) { /* three-byte VEX, and EVEX */
		decoder->map = code[1] & (code[0] == 0xc4 ? 0x1f : 0x07);
		if (!decoder->map || decoder->map > 3)
			return 'x';
		code += code[0] == 0xc4 ? 3 : 4;
	}
	decoder->opcode = *code;
	decoder->cursor = code + 1;
	if (decoder->map >= 2)
		return decoder->map == 2 ? 'm' : 'B';
	return get_operands(decoder->map, decoder->opcode);
}

/*
 * Consumes ModRM, SIB and displacement. Returns the address of a RIP-relative displacement, or
 * NULL.
 */
static const u8 *read_modrm(struct decoder *decoder)
{
	u8 modrm = *decoder->cursor++, mode = modrm >> 6, base = modrm & 7;
	const u8 *rip_displacement = !mode && base == 5 ? decoder->cursor : NULL;

	decoder->modrm = modrm;
	decoder->extension = modrm >> 3 & 7;
	if (mode != 3 && base == 4)
		base = *decoder->cursor++ & 7;
	if (mode == 1)
		decoder->cursor += 1;
	else if (mode == 2 || (!mode && base == 5))
		decoder->cursor += 4;
	return rip_displacement;
}

static size_t get_immediate_size(const struct decoder *decoder, char operands)
{
	bool is_64_bit = decoder->rex & 8;
	size_t full_size = decoder->is_16_bit && !is_64_bit ? 2 : 4;

	switch (operands) {
	case 'b':
	case 'B':
	case 'j':
		return 1;
	case 'w':
		return 2;
	case 'e':
		return 3;
	case 'J':
		return 4;
	case 'z':
	case 'Z':
		return full_size;
	case 'v':
		return is_64_bit ? 8 : full_size;
	case 'a':
		return decoder->has_32_bit_address ? 4 : 8;
	case 't':
		if (decoder->extension > 1)
			return 0;
		return decoder->opcode & 1 ? full_size : 1;
	default:
		return 0;
	}
}

static enum instruction_kind classify_instruction(const struct decoder *decoder)
{
	switch (decoder->map << 8 | decoder->opcode) {
	case 0x90:
		return decoder->rex & 1 ? INSTRUCTION_OTHER : INSTRUCTION_PADDING;
	case 0x11f:
		return INSTRUCTION_PADDING;
	case 0xcc:
		return INSTRUCTION_BREAKPOINT;
	case 0xc2:
	case 0xc3:
	case 0x10b:
		return INSTRUCTION_RETURN;
	case 0xe9:
	case 0xeb:
		return INSTRUCTION_JUMP;
	case 0x70 ... 0x7f:
	case 0x180 ... 0x18f:
		return INSTRUCTION_CONDITIONAL_JUMP;
	case 0xe8:
		return INSTRUCTION_CALL;
	case 0xe0 ... 0xe3:
		return INSTRUCTION_IMMOVABLE;
	case 0xc7: /* xbegin */
		return decoder->extension == 7 ? INSTRUCTION_IMMOVABLE : INSTRUCTION_OTHER;
	case 0xff:
		if (decoder->extension == 2 || decoder->extension == 3)
			return INSTRUCTION_IMMOVABLE;
		return decoder->extension == 4 ? INSTRUCTION_RETURN : INSTRUCTION_OTHER;
	default:
		return INSTRUCTION_OTHER;
	}
}

/*
 * Returns whether a register is %rax, %r10 or %r11, which hold neither an argument nor a
 * callee-saved value. @is_extended is its REX bit.
 */
static bool is_scratch_register(u8 low_bits, bool is_extended)
{
	return is_extended ? low_bits == 2 || low_bits == 3 : !low_bits;
}

/* Sets is_repeatable and stack_size in @instruction, whose bytes end at @end. */
static void decode_side_effects(const struct decoder *decoder, const u8 *end,
				struct instruction *instruction)
{
	bool repeatable = false;

	switch (decoder->map << 8 | decoder->opcode) {
	case 0x50 ... 0x57: /* push */
		repeatable = !decoder->is_16_bit;
		instruction->stack_size = 8;
		break;
	case 0x81:
	case 0x83: /* cmp, or sub from %rsp */
		if (decoder->rex == 0x48 && decoder->modrm == 0xec)
			instruction->stack_size =
				decoder->opcode == 0x83 ? (int8_t)end[-1] : read_s32(end - 4);
		repeatable = decoder->extension == 7 || instruction->stack_size > 0;
		break;
	case 0x80:
		repeatable = decoder->extension == 7;
		break;
	case 0x38 ... 0x3b: /* cmp */
	case 0x84 ... 0x85: /* test */
		repeatable = true;
		break;
	case 0x11e: /* endbr64 */
		repeatable = decoder->modrm == 0xfa;
		break;
	case 0x8b: /* mov */
	case 0x8d: /* lea */
		repeatable = is_scratch_register(decoder->extension, decoder->rex & 4);
		break;
	case 0x31: /* xor */
	case 0x89: /* mov */
		repeatable = decoder->modrm >= 0xc0 &&
			     is_scratch_register(decoder->modrm & 7, decoder->rex & 1);
		break;
	case 0xb8 ... 0xbf: /* mov of an immediate */
		repeatable = is_scratch_register(decoder->opcode & 7, decoder->rex & 1);
		break;
	default:
		break;
	}
	instruction->is_repeatable = repeatable;
}

bool decode_instruction(const u8 *code, struct instruction *instruction)
{
	struct decoder decoder = { code };
	const u8 *displacement = NULL, *end;
	char operands;

	read_prefixes(&decoder);
	operands = read_opcode(&decoder);
	if (operands == 'x' || operands == 'p')
		return false;
	if (operands == 'm' || operands == 'B' || operands == 'Z' || operands == 't')
		displacement = read_modrm(&decoder);
	end = decoder.cursor + get_immediate_size(&decoder, operands);
	*instruction = (struct instruction){
		.kind = classify_instruction(&decoder),
		.length = end - code,
		.condition = decoder.opcode & 0xf,
		.displacement_offset = displacement ? displacement - code : 0,
	};
	decode_side_effects(&decoder, end, instruction);
	if (operands == 'j')
		instruction->target = end + (int8_t)end[-1];
	else if (operands == 'J')
		instruction->target = end + read_s32(end - 4);
	return true;
}
