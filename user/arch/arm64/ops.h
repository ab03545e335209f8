/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The struct arch_ops of arm64, and its members, which arch/arch.h documents. */
#ifndef ARCH_ARM64_OPS_H
#define ARCH_ARM64_OPS_H

#include "arch/arch.h"

extern const struct arch_ops arm64_ops;
extern const struct disassembler_ops arm64_disassembler_ops;

size_t arm64_decode_plt_stub(struct elf_span code, struct plt_stub *stub);
bool arm64_decode_entry_jump(struct cursor image, u64 offset, u64 *target);

#endif
