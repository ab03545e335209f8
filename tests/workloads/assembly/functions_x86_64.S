/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The functions of functions.h, for x86-64. */

	.text
/* The kernel rejects a uprobe on an instruction with a lock prefix. */
	.globl locked_increment
	.type locked_increment, @function
locked_increment:
	lock incl (%rdi)
	ret
	.size locked_increment, . - locked_increment

	.globl spin_without_cfi
	.type spin_without_cfi, @function
spin_without_cfi:
	push %rbp
	push %rsi
	mov %rsi, %rbp
1:	cmpl $0, (%rdi)
	je 1b
	pop %rsi
	pop %rbp
	ret
	.size spin_without_cfi, . - spin_without_cfi

/* An emulator delivers interrupts only after jumps, so a jump follows each frame change. */
	.globl run_leaf
	.type run_leaf, @function
run_leaf:
	.cfi_startproc
	.irp reg, rbp, rbx
	push %\reg
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset \reg, 0
	jmp . + 2
	.endr
	.irp reg, rbx, rbp
	pop %\reg
	.cfi_adjust_cfa_offset -8
	.cfi_restore \reg
	jmp . + 2
	.endr
	ret
	.cfi_endproc
	.size run_leaf, . - run_leaf

	.section .note.GNU-stack, "", @progbits
