/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The names of system calls on any architecture, and the types of their arguments. */
#ifndef EVENTS_SYSCALL_NAMES_H
#define EVENTS_SYSCALL_NAMES_H

#include "base/error.h"

/*
 * Returns the allocated name of system call @number on @arch, an AUDIT_ARCH_* value. An unknown
 * call is named like "syscall_999".
 */
char *syscall_get_name(u32 arch, s64 number);

/* Returns the AUDIT_ARCH_* value of this machine's 64-bit ABI, or its 32-bit ABI if @compat. */
u32 syscall_get_audit_arch(bool compat);

/*
 * Returns a letter for each argument of the system call @name: d (int), f (directory descriptor), l
 * (long), u (unsigned), x (hexadecimal), o (octal) or s (string). Returns "xxxxxx" for an unknown
 * call.
 */
const char *syscall_get_argument_types(const char *name);
bool syscall_returns_address(const char *name);

/*
 * Returns whether @list selects the system call @name. @list has comma-separated glob patterns
 * ("read,open*"), and a leading "!" inverts it ("!futex,poll"). NULL selects every call.
 */
bool syscall_list_contains(const char *list, const char *name);
/* Returns 0 if each pattern in @list matches some system call, or -1 with an error set. */
int syscall_list_check(const char *list);

#endif
