/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The arm64 assembly routines, declared in freestanding.h and hook.h, and the trampolines. */
#include "uapi/kflame_heap.h"

.macro begin_function name
	.globl \name
	.hidden \name
	.type \name, %function
	.p2align 4
\name:
	.cfi_startproc
.endm

.macro end_function name
	.cfi_endproc
	.size \name, . - \name
.endm

/* Applies stp or ldp to the caller-saved registers, except x16 and x17, which any call clobbers. */
.macro transfer_registers operation
	\operation x0, x1, [sp, #16]
	\operation x2, x3, [sp, #32]
	\operation x4, x5, [sp, #48]
	\operation x6, x7, [sp, #64]
	\operation x8, x9, [sp, #80]
	\operation x10, x11, [sp, #96]
	\operation x12, x13, [sp, #112]
	\operation x14, x15, [sp, #128]
	\operation x18, x17, [sp, #144]
.endm

	.text

begin_function enter_probe
	b 1f
	.ascii KFLAME_HEAP_SIGNATURE
1:	ret
end_function enter_probe

begin_function invoke_syscall
	mov x8, x6
	svc #0
	ret
end_function invoke_syscall

/* On entry, the stub has loaded the hook's address into x16. */
begin_function enter_saving_registers
	stp x29, x30, [sp, #-160]!
	.cfi_def_cfa_offset 160
	.cfi_offset x29, -160
	.cfi_offset x30, -152
	mov x29, sp
	transfer_registers stp
	add x0, sp, #16
	mov x1, x0
	mov x2, x16
	bl dispatch_saved_call
	transfer_registers ldp
	ldp x29, x30, [sp], #160
	.cfi_def_cfa_offset 0
	.cfi_restore x29
	.cfi_restore x30
	ret
end_function enter_saving_registers

	.section .rodata.trampolines, "a"
	.globl trampoline_area
	.hidden trampoline_area
	.p2align 16
trampoline_area:
	.fill 16384, 1, 0

	.section .note.GNU-stack, "", %progbits
