/* SPDX-License-Identifier: GPL-2.0-or-later WITH Linux-syscall-note */
/*
 * The protocol between libkflame-malloc.so and KFLAME_SOURCE_MALLOC.
 *
 * The library calls a probe function with the arguments (0, operation, first, second). That
 * function contains KFLAME_HEAP_PROBE and returns its first argument. During a recording, a uprobe
 * on KFLAME_HEAP_PROBE executes the operation and sets the return value. No system call is
 * involved, so no seccomp filter applies.
 */
#ifndef _UAPI_KFLAME_HEAP_H
#define _UAPI_KFLAME_HEAP_H

#define KFLAME_HEAP_SIGNATURE "kflame heap v002"

#ifndef __ASSEMBLER__

#include <linux/types.h>

/* Machine code: a branch over the 16-byte signature, followed by the signature. */
#if defined(__aarch64__)
#define KFLAME_HEAP_PROBE "\x05\x00\x00\x14" KFLAME_HEAP_SIGNATURE
#elif defined(__x86_64__)
#define KFLAME_HEAP_PROBE "\xeb\x10" KFLAME_HEAP_SIGNATURE
#else
#error "unsupported architecture: kflame requires x86-64 or arm64"
#endif
#define KFLAME_HEAP_PROBE_SIZE (sizeof(KFLAME_HEAP_PROBE) - 1)

/**
 * enum kflame_heap_operation - requests from the library to the module
 *
 * The arguments (first, second) of each operation are given in parentheses.
 *
 * @KFLAME_HEAP_GET_CONFIG: Returns a union kflame_heap_config.
 * @KFLAME_HEAP_GET_SEED: Returns a random number.
 * @KFLAME_HEAP_ALLOCATE: (key, weight in bytes). Begins a span. The key must be unique among the
 *	live blocks of the process.
 * @KFLAME_HEAP_FREE: (key). Ends the span that has the key.
 * @KFLAME_HEAP_OVERFLOW: Counts a sample as skipped, because the library's table had no free slot.
 * @KFLAME_HEAP_STATUS: (address of a struct kflame_heap_status). Writes the struct to the ring.
 */
enum kflame_heap_operation {
	KFLAME_HEAP_GET_CONFIG,
	KFLAME_HEAP_GET_SEED,
	KFLAME_HEAP_ALLOCATE,
	KFLAME_HEAP_FREE,
	KFLAME_HEAP_OVERFLOW,
	KFLAME_HEAP_STATUS,
};

/**
 * union kflame_heap_config - result of KFLAME_HEAP_GET_CONFIG
 * @value: raw value; 0 if the process is not being recorded
 * @period: mean number of allocated bytes per sample
 * @page_shift: log2 of the page size
 * @sandboxed: 1 if the thread's seccomp filter differs from the recorder's, or else 0
 */
union kflame_heap_config {
	__u64 value;
	struct {
		__u32 period;
		__u16 page_shift;
		__u16 sandboxed;
	};
};

/**
 * enum kflame_heap_state - status of allocation tracking in a process
 *
 * The module reports one KFLAME_HEAP_EXEC_* state for each exec. The library reports the others.
 *
 * @KFLAME_HEAP_EXEC_DYNAMIC: The program is dynamically linked, and should load the library.
 * @KFLAME_HEAP_EXEC_STATIC: The program is statically linked.
 * @KFLAME_HEAP_EXEC_COMPAT: The program is 32-bit.
 * @KFLAME_HEAP_EXEC_SECURE: The program runs in secure-execution mode, which ignores LD_PRELOAD.
 * @KFLAME_HEAP_STARTED: The library has been loaded.
 * @KFLAME_HEAP_SANITIZER: The allocator belongs to a sanitizer, and is not hooked.
 * @KFLAME_HEAP_SANDBOXED: The allocator was loaded under a seccomp filter, and is not hooked.
 * @KFLAME_HEAP_PROTECTED_CODE: mmap() or mprotect() failed, so the allocator is not hooked.
 * @KFLAME_HEAP_UNSUPPORTED_CODE: A function is not hooked, because its first instructions cannot be
 *	relocated or there are too many hooks.
 * @KFLAME_HEAP_STRIPPED: The executable exports malloc() but has no readable .symtab, so only its
 *	exported functions are hooked.
 * @KFLAME_HEAP_NO_SYMBOLS: A stripped executable contains an allocator that it does not export. The
 *	status has the allocator's name in place of a function name.
 * @KFLAME_HEAP_INLINED: The compiler may have inlined an allocator function into its callers.
 * @KFLAME_HEAP_MISSED_FREE: An allocation returned a block that was still recorded as live.
 * @KFLAME_HEAP_BULK_FREE: A function freed an entire heap, whose blocks are unknown.
 * @KFLAME_NR_HEAP_STATES: Number of states.
 */
enum kflame_heap_state {
	KFLAME_HEAP_EXEC_DYNAMIC,
	KFLAME_HEAP_EXEC_STATIC,
	KFLAME_HEAP_EXEC_COMPAT,
	KFLAME_HEAP_EXEC_SECURE,
	KFLAME_HEAP_STARTED,
	KFLAME_HEAP_SANITIZER,
	KFLAME_HEAP_SANDBOXED,
	KFLAME_HEAP_PROTECTED_CODE,
	KFLAME_HEAP_UNSUPPORTED_CODE,
	KFLAME_HEAP_STRIPPED,
	KFLAME_HEAP_NO_SYMBOLS,
	KFLAME_HEAP_INLINED,
	KFLAME_HEAP_MISSED_FREE,
	KFLAME_HEAP_BULK_FREE,
	KFLAME_NR_HEAP_STATES
};

/**
 * struct kflame_heap_status - field data of a status sample, which has no stack
 * @type: KFLAME_FIELDS_HEAP_STATUS; set by the module
 * @state: enum kflame_heap_state
 * @function: name of the affected function
 * @object: file name of the affected library, or empty for the executable
 *
 * The strings are not necessarily NUL-terminated.
 */
struct kflame_heap_status {
	__u16 type;
	__u16 state;
	char function[60];
	char object[64];
};

#endif
#endif
