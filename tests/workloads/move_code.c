// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * move_code leaf|caller|swap MS: maps pages of its own executable again, moves them with mremap()
 * and runs them there. The moved code is the innermost frame, or a caller, or replaces other code
 * that has already run at that address.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "workload.h"

#define CODE_ALIGNMENT 65536 /* the largest page size */
#define MOVABLE FRAME __attribute__((aligned(CODE_ALIGNMENT)))

/* Such a function references only its arguments, so it runs at any address. */
typedef void movable_fn(void (*callback)(void), const sig_atomic_t *stop_flag);

static MOVABLE void spin_in_moved_code(void (*callback)(void), const sig_atomic_t *stop_flag)
{
	while (!__atomic_load_n(stop_flag, __ATOMIC_RELAXED))
		;
}

static MOVABLE void call_from_moved_code(void (*callback)(void), const sig_atomic_t *stop_flag)
{
	callback();
}

/* The text's file offsets equal its addresses in this executable. */
static void *map_function(movable_fn *function)
{
	Dl_info executable;

	dladdr(function, &executable);
	return mmap(NULL, getpagesize(), PROT_READ | PROT_EXEC, MAP_PRIVATE,
		    open("/proc/self/exe", O_RDONLY),
		    (char *)function - (char *)executable.dli_fbase);
}

static void *reserve_page(void)
{
	return mmap(NULL, getpagesize(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void *move_page(void *from, void *to)
{
	if (mremap(from, getpagesize(), getpagesize(), MREMAP_MAYMOVE | MREMAP_FIXED, to) != to)
		exit(1);
	return to;
}

static FRAME void run_before_move(movable_fn *function, long duration_ms)
{
	start_timer(duration_ms);
	function(spin, &timer_expired);
	timer_expired = 0;
}

static FRAME void run_after_move(movable_fn *function, long duration_ms)
{
	start_timer(duration_ms);
	function(spin, &timer_expired);
}

int main(int argc, char **argv)
{
	void *leaf = map_function(spin_in_moved_code), *caller = map_function(call_from_moved_code);
	void *destination = reserve_page(), *moved;
	long duration_ms = parse_number(argv[2]);

	/* Longer than a sweep, after which the module has a snapshot and no pending rescan. */
	run_before_move(leaf, 700);
	if (!strcmp(argv[1], "caller"))
		moved = move_page(caller, destination);
	else
		moved = move_page(leaf, destination);
	if (!strcmp(argv[1], "swap"))
		moved = move_page(caller, leaf);
	run_after_move(moved, duration_ms);
	return 0;
}
