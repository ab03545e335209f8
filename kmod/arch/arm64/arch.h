/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Access to registers and user memory from samplers on arm64. */
#ifndef KF_ARCH_H
#define KF_ARCH_H

#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>
#include <asm/insn-def.h>
#include <asm/unistd.h>

#include <common/unwind_step.h>

#ifdef CONFIG_CPU_BIG_ENDIAN
#error "kflame requires a little-endian kernel"
#endif

/* The ABI has no red zone, but Go stores the first word of its frame record below SP. */
#define KF_RED_ZONE 8
#define KF_CALL_PUSH_SIZE 0 /* bytes that a call instruction pushes */

/* Exception table entries for a load at label 1. After a fault, execution resumes at label 2. */
#define KF_USER_FAULT_CLEARS(word) _ASM_EXTABLE_UACCESS_ERR_ZERO(1b, 2b, wzr, word)
#define KF_USER_FAULT_SETS(error) _ASM_EXTABLE_UACCESS_ERR_ZERO(1b, 2b, error, wzr)
#define KF_KERNEL_FAULT_CLEARS(word) _ASM_EXTABLE_KACCESS_ERR_ZERO(1b, 2b, wzr, word)

static inline bool kf_irqs_were_off(const struct pt_regs *regs)
{
	return regs->pstate & PSR_I_BIT || !irqs_priority_unmasked(regs);
}

/* Return whether the kernel instruction before @address enables interrupts. */
bool kf_kernel_enables_irqs(unsigned long address);

/* Set up @regs to unwind from the caller of the function whose frame record is at @frame. */
static __always_inline void kf_init_caller_regs(struct pt_regs *regs, unsigned long *frame,
						unsigned long return_address)
{
	regs->pc = return_address - 4;
	regs->sp = (unsigned long)frame;
	regs->regs[29] = READ_ONCE_NOCHECK(*frame);
	regs->regs[30] = 0;
	regs->pstate = PSR_MODE_EL1h;
}

static inline bool kf_user_is_compat(struct pt_regs *regs)
{
	return compat_user_mode(regs);
}

/*
 * Return the current task's user registers. Entry code masks even pseudo-NMIs until it has saved
 * them.
 */
static inline struct pt_regs *kf_find_user_regs(const struct pt_regs *regs, struct pt_regs *scratch)
{
	return task_pt_regs(current);
}

static inline bool kf_is_in_entry_code(const struct pt_regs *regs)
{
	return false;
}

static inline struct pt_regs *kf_find_nested_regs(const struct pt_regs *regs,
						  unsigned long *return_address)
{
	return NULL;
}

static inline void kf_entry_code_init(void)
{
}

/* Return the mask of the address bits that hold a pointer authentication code. */
static __always_inline unsigned long kf_get_pac_mask(void)
{
	return ~0UL << vabits_actual;
}

/*
 * Return the user registers to unwind from: @saved, a corrected copy in @scratch, or NULL while
 * rt_sigreturn is replacing them.
 */
static inline struct pt_regs *kf_adjust_user_regs(struct pt_regs *saved, struct pt_regs *scratch)
{
	bool in_sigreturn = saved->syscallno == __NR_rt_sigreturn;

	if (likely(!in_sigreturn && saved->regs[8] != __NR_rt_sigreturn))
		return saved;
	if ((saved->regs[30] & ~kf_get_pac_mask()) != saved->pc - 2 * AARCH64_INSN_SIZE)
		return in_sigreturn ? NULL : saved;
	/* The signal trampoline ends with its svc, so the saved PC is in the next function. */
	*scratch = *saved;
	scratch->pc -= AARCH64_INSN_SIZE;
	return scratch;
}

static inline void kf_convert_user_regs(const struct pt_regs *from, struct kflame_regs *to)
{
	memcpy(to->r, from->regs, sizeof(from->regs));
	to->r[KFLAME_REG_SP] = from->sp;
	to->r[KFLAME_REG_IP] = from->pc;
	to->valid_mask = KFLAME_ALL_REGS;
	to->pac_mask = kf_get_pac_mask();
	to->interrupted = true;
}

/*
 * Return the thread pointer of @task. It is a hint for the top of the stack, because libc puts a
 * thread's control block just above its stack.
 */
static inline unsigned long kf_get_user_thread_pointer(const struct task_struct *task)
{
	return task == current ? read_sysreg(tpidr_el0) : task->thread.uw.tp_value;
}

/*
 * Return whether the current task's page tables are loaded. In kernel mode, those of the next task
 * or of the firmware may be loaded instead.
 */
static inline bool kf_is_user_mm_loaded(const struct pt_regs *regs)
{
	u64 ttbr0 = read_sysreg(ttbr0_el1);

#ifdef CONFIG_ARM64_SW_TTBR0_PAN
	if (system_uses_ttbr0_pan())
		ttbr0 = READ_ONCE(current_thread_info()->ttbr0);
#endif
	return !((ttbr0 ^ virt_to_phys(current->mm->pgd)) & GENMASK_ULL(47, 6));
}

/* Return a mask that turns any value into an aligned user address, even under speculation. */
static __always_inline unsigned long kf_get_user_word_mask(void)
{
	return ~kf_get_pac_mask() & ~7UL;
}

static __always_inline void kf_user_access_begin(void)
{
	uaccess_ttbr0_enable();
}

static __always_inline void kf_user_access_end(void)
{
	uaccess_ttbr0_disable();
}

/*
 * Read the word at @address + @offset with user privileges, after kf_user_access_begin(). Returns 0
 * on a fault. Bit 55 of @address, which selects the kernel's half of the address space, must be
 * clear even under speculation.
 */
static __always_inline unsigned long kf_unsafe_read_user_word(unsigned long address,
							      const int offset)
{
	unsigned long word;

	/* clang-format off */
	asm volatile("1: ldtr %[word], [%[address], %[offset]]\n"
		     "2:\n" KF_USER_FAULT_CLEARS(%[word])
		     : [word] "=r" (word)
		     : [address] "r" (address), [offset] "i" (offset));
	/* clang-format on */
	return word;
}

/*
 * Read the user word at @address into @word. Returns false on failure. Page faults must be
 * disabled, and the task's mm must be loaded.
 */
static __always_inline bool kf_read_user_word(unsigned long address, u64 *word)
{
	unsigned long value;
	int error = 0;

	if (address & kf_get_pac_mask())
		return false;
	kf_user_access_begin();
	/* clang-format off */
	asm volatile("1: ldtr %[value], [%[address]]\n"
		     "2:\n" KF_USER_FAULT_SETS(%[error])
		     : [error] "+r" (error), [value] "=r" (value)
		     : [address] "r" (uaccess_mask_ptr((void __user *)address)));
	/* clang-format on */
	kf_user_access_end();
	*word = error ? 0 : value;
	return !error;
}

/*
 * Copy @size bytes from the user @address without sleeping. Returns false on failure. The task's mm
 * must be loaded.
 */
static inline bool kf_copy_from_user(void *to, unsigned long address, size_t size)
{
	bool copied;

	if ((address | (address + size - 1)) & kf_get_pac_mask())
		return false;
	pagefault_disable();
	copied = !raw_copy_from_user(to, (void __user *)address, size);
	pagefault_enable();
	return copied;
}

#endif
