// SPDX-License-Identifier: GPL-2.0-or-later
/* The struct arch_ops of arm64. */
#include "arch/arm64/ops.h"

#include <linux/audit.h>

const struct arch_ops arm64_ops = {
	.machine = EM_AARCH64,
	.compat_audit_arch = AUDIT_ARCH_ARM,
	.min_kernel_release = "6.1",
	.relocations = {
		.absolute_32 = R_AARCH64_ABS32,
		.absolute_64 = R_AARCH64_ABS64,
		.relative = R_AARCH64_RELATIVE,
		.irelative = R_AARCH64_IRELATIVE,
		.jump_slot = R_AARCH64_JUMP_SLOT,
		.glob_dat = R_AARCH64_GLOB_DAT,
	},
	.disassembler = &arm64_disassembler_ops,
	.decode_plt_stub = arm64_decode_plt_stub,
	.decode_entry_jump = arm64_decode_entry_jump,
};
