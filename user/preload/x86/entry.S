/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The x86-64 assembly routines, declared in freestanding.h and hook.h, and the trampolines. */
#include "uapi/kflame_heap.h"

.macro begin_function name
	.globl \name
	.hidden \name
	.type \name, @function
	.p2align 4
\name:
	.cfi_startproc
.endm

.macro end_function name
	.cfi_endproc
	.size \name, . - \name
.endm

	.text

begin_function enter_probe
	mov %rdi, %rax
	jmp 1f
	.ascii KFLAME_HEAP_SIGNATURE
1:	ret
end_function enter_probe

begin_function invoke_syscall
	mov %rcx, %r10
	mov 8(%rsp), %rax
	syscall
	ret
end_function invoke_syscall

/*
 * On entry, the stub has pushed the hook's address after the return address. The stack may be
 * misaligned, because a compiler need not align it for a callee whose code it knows.
 */
begin_function enter_saving_registers
	.cfi_def_cfa_offset 16
	push %rbp
	.cfi_def_cfa_offset 24
	.cfi_offset %rbp, -24
	mov %rsp, %rbp
	.cfi_def_cfa_register %rbp
	and $-16, %rsp
	.irp register, r11, r11, r10, rax, r9, r8, rcx, rdx, rsi, rdi
	push %\register
	.endr
	mov %rsp, %rdi
	lea 48(%rsp), %rsi
	mov 8(%rbp), %rdx
	call dispatch_saved_call
	.irp register, rdi, rsi, rdx, rcx, r8, r9, rax, r10, r11
	pop %\register
	.endr
	leave
	.cfi_def_cfa %rsp, 16
	.cfi_restore %rbp
	lea 8(%rsp), %rsp
	.cfi_def_cfa_offset 8
	ret
end_function enter_saving_registers

	.section .rodata.trampolines, "a"
	.globl trampoline_area
	.hidden trampoline_area
	.p2align 12
trampoline_area:
	.fill 16384, 1, 0xcc

	.section .note.GNU-stack, "", @progbits
