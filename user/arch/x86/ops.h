/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The struct arch_ops of x86-64, and its members, which arch/arch.h documents. */
#ifndef ARCH_X86_OPS_H
#define ARCH_X86_OPS_H

#include "arch/arch.h"

extern const struct arch_ops x86_ops;
extern const struct disassembler_ops x86_disassembler_ops;

size_t x86_decode_plt_stub(struct elf_span code, struct plt_stub *stub);
bool x86_decode_init_fini(struct elf_span code, struct plt_stub *stub);
bool x86_decode_entry_jump(struct cursor image, u64 offset, u64 *target);

#endif
