/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Function hooks, and the interfaces between the files of libkflame-malloc.so.
 *
 * The library exports no symbol. It overwrites the first instructions of each allocator function
 * with a branch to a handler, so it intercepts every call however the caller was bound, and symbol
 * resolution in the process does not change.
 */
#ifndef PRELOAD_HOOK_H
#define PRELOAD_HOOK_H

#include "preload/freestanding.h"

#pragma GCC visibility push(hidden)

#define MAX_OBJECT_HOOKS 128
#define TRAMPOLINE_SIZE 128 /* bytes per hook */
#define NO_ARGUMENT 0xff /* argument index of an argument that does not exist */

enum function_kind {
	FUNCTION_ALLOCATE,
	FUNCTION_ALLOCATE_INDIRECT, /* returns 0, and stores the block through argument 0 */
	FUNCTION_DUPLICATE_STRING,
	FUNCTION_REALLOCATE,
	FUNCTION_FREE,
	FUNCTION_FREE_HEAP, /* frees all blocks of a heap */
	/* The following kinds are not part of an allocator. */
	FUNCTION_FORK,
	FUNCTION_EXEC,
	FUNCTION_LOADER_EVENT, /* the loader's debugger notification function, r_debug.r_brk */
};

/* The signature of a function, as indexes of its arguments. */
struct function_type {
	char name[28];
	u8 kind; /* enum function_kind */
	u8 size_index; /* argument that is the size in bytes */
	u8 count_index; /* argument that multiplies the size, or NO_ARGUMENT */
	u8 block_index; /* argument that is the block to resize */
};

struct hook;

/* No hooked function has more than five arguments, so the sixth can identify the hook. */
#define HOOK_PARAMETERS uintptr_t a0, uintptr_t a1, uintptr_t a2, uintptr_t a3, uintptr_t a4
#define HOOK_ARGUMENTS a0, a1, a2, a3, a4

typedef uintptr_t original_fn(HOOK_PARAMETERS);
typedef uintptr_t handler_fn(HOOK_PARAMETERS, struct hook *hook);

struct hook {
	original_fn *original; /* relocated first instructions, which jump back to the function */
	handler_fn *handler;
	const struct function_type *type;
	const char *path; /* path of the ELF object that defines the function */
	u8 *code; /* address of the function */
	size_t code_size; /* size of the function in bytes, or 0 if unknown */
	u8 *patch; /* address at which to write the branch; NULL once it is written */
	/*
	 * A caller in the same translation unit may keep values in caller-saved registers that the
	 * function does not use (-fipa-ra), so the hook must restore them.
	 */
	bool saves_registers;
	bool may_forward; /* the function is a C++ operator in an object without malloc() */
	/* The function has called another hooked allocator, which counts its blocks. */
	bool forwards;
	/* The function's blocks may be freed without calling a hooked function. */
	bool misses_frees;
};

/* handlers.c */

/* Sets the mean number of allocated bytes per sample. */
void set_sample_period(u64 period);
/* Returns the handler for the function type of @hook. */
handler_fn *select_handler(const struct hook *hook);
/*
 * Calls the handler of @hook with the register values in @arguments, and sets *@result if the
 * function returns a value. Called by enter_saving_registers().
 */
void dispatch_saved_call(const uintptr_t *arguments, uintptr_t *result, struct hook *hook);

/* entry.S */

/* Calls dispatch_saved_call(), preserving the caller-saved registers. Only stubs jump to it. */
void enter_saving_registers(void);
/* A page-aligned area with space for MAX_OBJECT_HOOKS trampolines. */
extern const u8 trampoline_area[];
extern const u8 __ehdr_start[]; /* NOLINT: the linker defines it */

/* exec.c */

/* Handles execve(): removes the library from LD_PRELOAD if its file is no longer readable. */
handler_fn handle_exec;

/* start.c */

extern const char *library_path; /* path from which this library was loaded */
/* Handles a loader notification: hooks the allocators of newly loaded objects. */
handler_fn handle_loader_event;

/* install.c */

/*
 * Installs @count @hooks, and sets @original in each one that was installed. Returns false if
 * mmap() or mprotect() failed before any was installed.
 */
bool install_hooks(struct hook *hooks, size_t count, size_t page_size);

/* The architecture's patch.c */

/* The range and the size of the branch that write_branch() writes, in bytes. */
extern const size_t max_branch_distance, branch_size;
/*
 * Writes the trampoline of @hook to @memory: a stub that jumps to the handler, and the function's
 * relocated first instructions. Sets @hook->patch. Returns the address of the relocated
 * instructions, or NULL if they cannot be relocated.
 */
original_fn *write_trampoline(u8 *memory, struct hook *hook);
/* Overwrites @code with a branch to @trampoline. */
void write_branch(u8 *code, const u8 *trampoline);
/* Returns the target if the bytes at @code encode a direct call or jump, or else NULL. */
const u8 *get_call_target(const u8 *code);

#pragma GCC visibility pop

#endif
