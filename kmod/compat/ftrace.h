/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The registers, recursion protection and filter of an ftrace callback. */
#ifndef KF_COMPAT_FTRACE_H
#define KF_COMPAT_FTRACE_H

#include <linux/ftrace.h>

#include "compat/have.h"

#ifdef CONFIG_KPROBES_ON_FTRACE

#ifdef HAVE_FTRACE_REGS /* 5.11 */
#define kf_ftrace_regs ftrace_regs
#else
#define kf_ftrace_regs pt_regs
#endif

static __always_inline struct pt_regs *kf_ftrace_get_regs(struct kf_ftrace_regs *regs)
{
#ifdef HAVE_FTRACE_REGS
	return ftrace_get_regs(regs);
#else
	return regs;
#endif
}

/*
 * Enter an ftrace callback: take the recursion lock and disable preemption. Returns the argument
 * for kf_ftrace_exit(), or a negative value for a recursive call, which must not call that
 * function.
 */
static __always_inline int kf_ftrace_enter(unsigned long ip, unsigned long parent_ip)
{
#ifdef HAVE_FTRACE_REGS
	int bit = ftrace_test_recursion_trylock(ip, parent_ip);

	/* The trylock disables preemption only since 5.16, which no build probe can detect. */
	if (bit >= 0)
		preempt_disable_notrace();
	return bit;
#else
	/* The kernel does both around a callback without FTRACE_OPS_FL_RECURSION_SAFE. */
	return 0;
#endif
}

static __always_inline void kf_ftrace_exit(int bit)
{
#ifdef HAVE_FTRACE_REGS
	preempt_enable_notrace();
	ftrace_test_recursion_unlock(bit);
#endif
}

/* Free the filter of @ops, which must not be registered. An empty filter uses no memory. */
static inline void kf_ftrace_free_filter(struct ftrace_ops *ops)
{
#ifdef HAVE_EXPORT_ftrace_free_filter /* 6.2 */
	ftrace_free_filter(ops);
#else
	ftrace_set_filter(ops, NULL, 0, 1);
#endif
}

#endif /* CONFIG_KPROBES_ON_FTRACE */
#endif
