/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Unwinding code that is selected at compile time, because struct kflame_rule and the register
 * numbers exist only for the native architecture. Each architecture's native.h includes its
 * cfa_state.h, and defines:
 *
 * NATIVE_MACHINE: its e_machine.
 * NATIVE_ENTRY_RULE: an initializer for the rule at the first instruction of a function.
 * NATIVE_PLT_PUSH_SIZE: the bytes that one push in a PLT stub adds to the stack.
 * NATIVE_GO_PC_QUANTUM: the unit of code lengths in Go's pclntab, in bytes.
 * native_get_go_rule(), native_is_clone_gap(), native_is_clone_candidate() and
 * native_get_dwarf_reg(), which are declared below.
 */
#ifndef ARCH_NATIVE_H
#define ARCH_NATIVE_H

#include <elf.h>

#include "base/cursor.h"
#include "uapi/kflame_unwind.h"

/* Returns the rule for Go code whose stack pointer is @frame_size bytes below its entry value. */
static inline struct kflame_rule native_get_go_rule(u32 frame_size);

/*
 * Returns whether @gap_size bytes without CFI after a function can be the code in glibc's clone()
 * that parent and child share, which needs KFLAME_RULE_CLONE. The caller also checks that the next
 * function is a thread's entry point.
 */
static inline bool native_is_clone_gap(u64 gap_size);

/*
 * Returns whether a function of @size bytes with the CFA program @program can be the code in
 * glibc's clone() that parent and child share. The caller also checks that the next function is a
 * thread's entry point.
 */
static inline bool native_is_clone_candidate(u64 size, const struct cursor *program);

/*
 * Returns the DWARF number of perf's register @perf_reg, or KFLAME_NR_REGS if rules cannot refer to
 * that register.
 */
static inline unsigned int native_get_dwarf_reg(unsigned int perf_reg);

#if defined(__x86_64__)
#include "arch/x86/native.h"
#elif defined(__aarch64__)
#include "arch/arm64/native.h"
#else
#error "unsupported architecture: kflame requires x86-64 or arm64"
#endif

#endif
