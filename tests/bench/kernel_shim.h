/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The definitions that kmod/arch/x86/user_loop.h needs in order to compile in userspace. */
#ifndef BENCH_KERNEL_SHIM_H
#define BENCH_KERNEL_SHIM_H

#include "base/base.h"

/* This file replaces the module's arch.h and the kernel's ptrace.h. */
#define KF_ARCH_H
#define _LINUX_PTRACE_H

#define BIT_ULL(bit) (1ULL << (bit))
#define WRITE_ONCE(variable, value) (*(volatile typeof(variable) *)&(variable) = (value))
#define barrier() __atomic_signal_fence(__ATOMIC_SEQ_CST)

typedef int16_t s16;

struct pt_regs {
	unsigned long ip;
	unsigned long sp;
	unsigned long bp;
};

static inline unsigned long kf_get_user_word_mask(void)
{
	return (1UL << 47) - 8;
}

static inline void kf_user_access_begin(void)
{
}

static inline void kf_user_access_end(void)
{
}

static inline unsigned long kf_unsafe_read_user_word(unsigned long address)
{
	return *(const unsigned long *)address;
}

#endif
