// SPDX-License-Identifier: GPL-2.0-or-later
/* Decodes the stubs of arm64 files: the PLT, and functions that only jump. */
#include "arch/arm64/ops.h"
#include "common/arm64/insn_scan.h"

#define MAX_STUB_SIZE 32

/*
 * Matches this instruction sequence:
 *
 * [bti c;] [stp x16, x30, [sp, #-16]!;] adrp x16; ldr x17; add x16; [autia1716;] br x17
 */
size_t arm64_decode_plt_stub(struct elf_span code, struct plt_stub *stub)
{
	u64 page = 0;
	u32 insn;

	for (size_t offset = 0; offset + 4 <= MIN(code.size, MAX_STUB_SIZE); offset += 4) {
		memcpy(&insn, (const u8 *)code.data + offset, 4);
		if (insn == 0xa9bf7bf0 && !stub->nr_pushes) {
			stub->push_ends[stub->nr_pushes++] = offset + 4;
		} else if ((insn & 0x9f00001f) == 0x90000010) {
			page = ((code.address + offset) & ~0xfffULL) +
			       4096 * (kflame_decode_displacement(insn, 5, 19) + (insn >> 29 & 3));
		} else if ((insn & 0xffc003ff) == 0xf9400211) {
			stub->slot = page + 8ULL * (insn >> 10 & 0xfff);
		} else if (insn == 0xd61f0220) {
			stub->size = offset + 4;
			return stub->size;
		} else if (!page && insn != KFLAME_BTI_C) {
			break;
		}
	}
	return MIN(code.size, 4);
}

bool arm64_decode_entry_jump(struct cursor image, u64 offset, u64 *target)
{
	u32 insn;

	cursor_read_bytes(&image, offset);
	for (; (insn = cursor_read_fixed(&image, 4)) == KFLAME_BTI_C; offset += 4)
		;
	*target = offset + kflame_decode_displacement(insn, 0, 26);
	return kflame_is_jump(insn);
}
