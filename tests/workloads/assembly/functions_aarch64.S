/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The functions of functions.h, for arm64. */

	.text
	.globl spin_without_cfi
	.type spin_without_cfi, %function
spin_without_cfi:
	stp x29, x30, [sp, #-16]!
	mov x29, x1
1:	ldr w2, [x0]
	cbz w2, 1b
	ldp x29, x30, [sp], #16
	ret
	.size spin_without_cfi, . - spin_without_cfi

/* An emulator delivers interrupts only after jumps, so a jump follows each frame change. */
	.macro step cfi, instruction:vararg
	\instruction
	.if with_cfi
	\cfi
	.endif
	b . + 4
	.endm

	.macro define_leaf name, has_cfi
	.set with_cfi, \has_cfi
	.globl \name
	.type \name, %function
\name:
	.if with_cfi
	.cfi_startproc
	.endif
	step "", hint #34 /* bti c */
	step ".cfi_negate_ra_state", hint #25 /* paciasp */
	step ".cfi_def_cfa_offset 32; .cfi_offset x29, -32; .cfi_offset x30, -24", \
		stp x29, x30, [sp, #-32]!
	step "", mov x29, sp
	step "", mov x30, #-1
	step ".cfi_def_cfa_offset 0; .cfi_restore x29; .cfi_restore x30", ldp x29, x30, [sp], #32
	step ".cfi_negate_ra_state", hint #29 /* autiasp */
	ret
	.if with_cfi
	.cfi_endproc
	.endif
	.size \name, . - \name
	.endm

	define_leaf run_leaf, 1
	define_leaf run_leaf_without_cfi, 0

	.section .note.GNU-stack, "", %progbits
