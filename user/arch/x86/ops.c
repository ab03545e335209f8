// SPDX-License-Identifier: GPL-2.0-or-later
/* The struct arch_ops of x86-64. */
#include "arch/x86/ops.h"

#include <linux/audit.h>

static bool is_relative_to_next_instruction(u32 type)
{
	return type == R_X86_64_PC32 || type == R_X86_64_PLT32;
}

const struct arch_ops x86_ops = {
	.machine = EM_X86_64,
	.compat_machine = EM_386,
	.compat_audit_arch = AUDIT_ARCH_I386,
	.min_kernel_release = "5.10",
	.has_nmi_clock = true,
	.relocations = {
		.absolute_32 = R_X86_64_32,
		.absolute_64 = R_X86_64_64,
		.relative = R_X86_64_RELATIVE,
		.irelative = R_X86_64_IRELATIVE,
		.jump_slot = R_X86_64_JUMP_SLOT,
		.glob_dat = R_X86_64_GLOB_DAT,
	},
	.disassembler = &x86_disassembler_ops,
	.decode_plt_stub = x86_decode_plt_stub,
	.decode_init_fini = x86_decode_init_fini,
	.decode_entry_jump = x86_decode_entry_jump,
	.is_relative_to_next_instruction = is_relative_to_next_instruction,
};
