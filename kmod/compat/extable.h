/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Exception table entries on x86-64. */
#ifndef KF_COMPAT_EXTABLE_H
#define KF_COMPAT_EXTABLE_H

#include <asm/asm.h>

/*
 * Assembly text for an exception table entry: a fault at label 1 zeroes the register @reg, and
 * execution continues at label 2.
 */
#if defined(_ASM_EXTABLE_TYPE_REG) && defined(EX_TYPE_ZERO_REG) /* 5.17 */
#define KF_EXTABLE_ZERO_REG(reg) _ASM_EXTABLE_TYPE_REG(1b, 2b, EX_TYPE_ZERO_REG, reg)
#else
/* clang-format off */
#define KF_EXTABLE_ZERO_REG(reg)			\
	".pushsection .fixup, \"ax\"\n"		\
	"3: xorq " #reg ", " #reg "\n"	\
	"jmp 2b\n"				\
	".popsection\n"				\
	_ASM_EXTABLE_UA(1b, 3b)
/* clang-format on */
#endif

#endif
