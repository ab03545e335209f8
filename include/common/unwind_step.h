/* SPDX-License-Identifier: GPL-2.0-or-later WITH Linux-syscall-note */
/*
 * Applies an unwind rule: one step from a user frame to its caller. The module and the tool share
 * this code, and each supplies its own struct kflame_unwind_ops.
 */
#ifndef KFLAME_COMMON_UNWIND_STEP_H
#define KFLAME_COMMON_UNWIND_STEP_H

#include <uapi/kflame_unwind.h>

#define KFLAME_ALL_REGS ((1ULL << KFLAME_NR_REGS) - 1)

/* The registers of the frame that is being unwound. */
struct kflame_regs {
	__u64 r[KFLAME_NR_REGS]; /* indexed by enum kflame_reg */
	__u64 valid_mask; /* bit n is set if the value of register n is known */
	__u64 pac_mask; /* pointer authentication bits of a return address, on arm64 */
	__u32 interrupted; /* the IP is the next instruction to run, not a return address */
};

/* The encoded frame and the unwind rule of a code address. */
struct kflame_frame_rule {
	__u64 frame;
	struct kflame_rule rule;
};

/* Callbacks that access the process being unwound. */
struct kflame_unwind_ops {
	/* These read the 8 bytes at @address into @word. They return 0 on failure. */
	int (*read_stack)(void *context, __u64 address, __u64 *word);
	int (*read_code)(void *context, __u64 address, __u64 *word);
	/*
	 * Fills in @frame_rule for the code at @address. Returns KFLAME_UNWIND_CONTINUE, or the
	 * reason why unwinding stops there.
	 */
	enum kflame_unwind_status (*find_frame_rule)(void *context, __u64 address,
						     struct kflame_frame_rule *frame_rule);
};

static inline int kflame_is_reg_valid(const struct kflame_regs *regs, unsigned int reg)
{
	return regs->valid_mask >> reg & 1;
}

/*
 * Returns the address at which to look up the frame and rule for @regs: the IP, or the last byte of
 * the call if the IP is a return address.
 */
static inline __u64 kflame_get_lookup_pc(const struct kflame_regs *regs)
{
	return regs->r[KFLAME_REG_IP] - !regs->interrupted;
}

/* Loads register @reg from the stack address @slot, or marks it invalid if that is unreadable. */
static inline void kflame_restore_reg(const struct kflame_unwind_ops *ops, void *context,
				      struct kflame_regs *regs, unsigned int reg, __u64 slot)
{
	if (ops->read_stack(context, slot, &regs->r[reg]))
		regs->valid_mask |= 1ULL << reg;
	else
		regs->valid_mask &= ~(1ULL << reg);
}

/*
 * Each architecture defines kflame_step_by_rule(ops, context, regs, rule), which updates @regs to
 * those of the caller. @rule may have any kind but KFLAME_RULE_NONE. It returns
 * KFLAME_UNWIND_CONTINUE, or the reason why unwinding stops.
 */
#if defined(__aarch64__)
#include "arm64/step.h"
#elif defined(__x86_64__)
#include "x86/step.h"
#else
#error "unsupported architecture: kflame requires x86-64 or arm64"
#endif

#endif
