/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Access to registers and user memory from samplers on x86-64. */
#ifndef KF_ARCH_H
#define KF_ARCH_H

#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>

#include <common/unwind_step.h>

#include "compat/extable.h"

#ifndef CONFIG_X86_64
#error "kflame requires a 64-bit kernel"
#endif

#define KF_RED_ZONE 128
#define KF_CALL_PUSH_SIZE 8 /* bytes that a call instruction pushes */

static inline bool kf_irqs_were_off(const struct pt_regs *regs)
{
	return !(regs->flags & X86_EFLAGS_IF);
}

/* Return whether the kernel code just before @address enables interrupts. */
bool kf_kernel_enables_irqs(unsigned long address);

/* Return the caller's stack pointer for a function that may have realigned the stack at @frame. */
unsigned long *kf_find_realigned_cfa(unsigned long *frame, unsigned long return_address);

/* Set up @regs to unwind from the caller of the function whose frame record is at @frame. */
static __always_inline void kf_init_caller_regs(struct pt_regs *regs, unsigned long *frame,
						unsigned long return_address)
{
	regs->ip = return_address - 1;
	regs->sp = (unsigned long)(frame + 2);
	if (unlikely(READ_ONCE_NOCHECK(frame[2]) == return_address ||
		     READ_ONCE_NOCHECK(frame[3]) == return_address))
		regs->sp = (unsigned long)kf_find_realigned_cfa(frame, return_address);
	regs->bp = READ_ONCE_NOCHECK(*frame);
	regs->cs = __KERNEL_CS;
	regs->flags = 0; /* hardware-saved flags have X86_EFLAGS_FIXED set */
}

static inline bool kf_user_is_compat(struct pt_regs *regs)
{
	return !user_64bit_mode(regs);
}

/* Find the address ranges of the kernel's entry and exit code. */
void kf_entry_code_init(void);
/* Return whether @regs are in entry or exit code, which the kernel often cannot unwind. */
bool kf_is_in_entry_code(const struct pt_regs *regs);

struct pt_regs *__kf_find_nested_regs(const struct pt_regs *regs, unsigned long *return_address);

/*
 * Return the kernel registers that an interrupt or exception saved, if an NMI at @regs arrived just
 * as error_entry() returns them in RAX, or else NULL. The ORC rule there does not describe them
 * yet. Sets @return_address to that of error_entry() if it has not returned, or else to 0.
 */
static inline struct pt_regs *kf_find_nested_regs(const struct pt_regs *regs,
						  unsigned long *return_address)
{
	if (!in_nmi() || likely(regs->ax - regs->sp > sizeof(long)))
		return NULL;
	return __kf_find_nested_regs(regs, return_address);
}
/* Implement kf_find_user_regs() for an NMI, which may have interrupted entry code. */
struct pt_regs *kf_find_user_regs_in_nmi(const struct pt_regs *regs, struct pt_regs *scratch);

/*
 * Return the user registers of the current task, which is in the kernel at @regs, or NULL if they
 * cannot be found. They may be assembled in @scratch.
 */
static inline struct pt_regs *kf_find_user_regs(const struct pt_regs *regs, struct pt_regs *scratch)
{
	return in_nmi() ? kf_find_user_regs_in_nmi(regs, scratch) : task_pt_regs(current);
}

/* Return the user registers to unwind from. The x86 signal trampolines need no correction. */
static inline struct pt_regs *kf_adjust_user_regs(struct pt_regs *saved, struct pt_regs *scratch)
{
	return saved;
}

/* Return the mask of a pointer authentication code, which x86 does not have. */
static __always_inline unsigned long kf_get_pac_mask(void)
{
	return 0;
}

static inline void kf_convert_user_regs(const struct pt_regs *from, struct kflame_regs *to)
{
	*to = (struct kflame_regs){
		.r = { from->ax, from->dx, from->cx, from->bx, from->si, from->di, from->bp,
		       from->sp, from->r8, from->r9, from->r10, from->r11, from->r12, from->r13,
		       from->r14, from->r15, from->ip },
		.valid_mask = KFLAME_ALL_REGS,
		.interrupted = true,
	};
}

/*
 * Return the thread pointer of @task. It is a hint for the top of the stack, because libc puts a
 * thread's control block just above its stack.
 */
static inline unsigned long kf_get_user_thread_pointer(const struct task_struct *task)
{
	return task->thread.fsbase;
}

/* Copy @size bytes from the user @address without sleeping. Returns false on failure. */
static inline bool kf_copy_from_user(void *to, unsigned long address, size_t size)
{
	return !copy_from_user_nmi(to, (void __user *)address, size);
}

/*
 * Return whether the current task's mm is loaded, by reading at the SP or IP of the user @regs. In
 * kernel mode another mm may be loaded, and only copy_from_user_nmi() can detect that.
 */
static inline bool kf_is_user_mm_loaded(const struct pt_regs *regs)
{
	u8 byte;

	return kf_copy_from_user(&byte, regs->sp, 1) || kf_copy_from_user(&byte, regs->ip, 1);
}

/* Return a mask that turns any value into an aligned user address, even under speculation. */
static __always_inline unsigned long kf_get_user_word_mask(void)
{
	return __VIRTUAL_MASK & ~7UL;
}

/*
 * Enable user access. Unlike user_access_begin(), which warns in interrupts, this checks no
 * address. The caller must mask each address instead.
 */
static __always_inline void kf_user_access_begin(void)
{
	__uaccess_begin_nospec();
}

static __always_inline void kf_user_access_end(void)
{
	user_access_end();
}

/*
 * Read the word at the masked @address, after kf_user_access_begin(). Returns 0 on a fault.
 * unsafe_get_user() would test for a fault after each word.
 */
static __always_inline unsigned long kf_unsafe_read_user_word(unsigned long address)
{
	unsigned long word;

	/* clang-format off */
	asm volatile("1: movq (%[address]), %[word]\n"
		     "2:\n" KF_EXTABLE_ZERO_REG(%[word])
		     : [word] "=r" (word)
		     : [address] "r" (address));
	/* clang-format on */
	return word;
}

/*
 * Read the user word at @address into @word. Returns false on failure. Page faults must be
 * disabled, and the task's mm must be loaded.
 */
static __always_inline bool kf_read_user_word(unsigned long address, u64 *word)
{
	if (address > TASK_SIZE_MAX - sizeof(*word))
		return false;
	kf_user_access_begin();
	unsafe_get_user(*word, (u64 __user *)address, fault);
	kf_user_access_end();
	return true;

fault:
	kf_user_access_end();
	return false;
}

#endif
