/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Replacements for libc, and calls to the module. The library does not link to libc, so that it
 * loads with both glibc and musl, can run before libc is initialized, and never changes errno.
 */
#ifndef PRELOAD_FREESTANDING_H
#define PRELOAD_FREESTANDING_H

#include <sys/syscall.h>

#include "base/base.h"
#include "uapi/kflame_heap.h"

#pragma GCC visibility push(hidden)

/* Makes the system call @number. Returns its result, or -errno. Defined in entry.S. */
long invoke_syscall(long a0, long a1, long a2, long a3, long a4, long a5, long number);
/*
 * Executes KFLAME_HEAP_PROBE. Returns the result of @operation, or @default_result if the module
 * sets none. Defined in entry.S.
 */
u64 enter_probe(u64 default_result, u64 operation, u64 first, u64 second);

#define SYSCALL_6(name, a0, a1, a2, a3, a4, a5, ...)                                           \
	invoke_syscall((long)(a0), (long)(a1), (long)(a2), (long)(a3), (long)(a4), (long)(a5), \
		       SYS_##name)
#define SYSCALL(name, ...) SYSCALL_6(name, __VA_ARGS__, 0, 0, 0, 0, 0)

/* Executes @operation in the module. Returns its result, or 0 if no recording is active. */
static inline u64 call_module(enum kflame_heap_operation operation, u64 first, u64 second)
{
	return enter_probe(0, operation, first, second);
}

static inline union kflame_heap_config get_config(void)
{
	return (union kflame_heap_config){ call_module(KFLAME_HEAP_GET_CONFIG, 0, 0) };
}

/* Returns the text after @prefix, or NULL if @text does not start with @prefix. */
static inline const char *skip_prefix(const char *text, const char *prefix)
{
	while (*prefix)
		if (*text++ != *prefix++)
			return NULL;
	return text;
}

static inline bool are_strings_equal(const char *left, const char *right)
{
	const char *suffix = skip_prefix(left, right);

	return suffix && !*suffix;
}

size_t get_string_length(const char *text);
/* Returns the part of @path after the last slash. */
const char *get_file_name(const char *path);
/* Copies @size bytes from @source to @destination. Returns @destination + @size. */
void *copy_bytes(void *destination, const void *source, size_t size);

/* Sends @state to the recorder, for @function in the ELF object at @path. */
void report_status(enum kflame_heap_state state, const char *path, const char *function);

#pragma GCC visibility pop

#endif
