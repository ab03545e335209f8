/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Counts a workload's allocated bytes, which the tests compare with kflame's totals. */
#ifndef HEAP_ALLOCATION_COUNTS_H
#define HEAP_ALLOCATION_COUNTS_H

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define SCENARIO static __attribute__((noipa)) void

static void *volatile escaped_block;
static size_t allocated_bytes, held_bytes;

/* Counts @size bytes at @block, which the caller frees. */
static inline void *count_freed(void *block, size_t size)
{
	if (!block)
		abort();
	allocated_bytes += size;
	escaped_block = block;
	return block;
}

/* Counts @size bytes at @block, which is never freed. */
static inline void *count_held(void *block, size_t size)
{
	held_bytes += size;
	return count_freed(block, size);
}

/* Prints "@function ALLOCATED HELD" without allocating, and resets the counts. */
static inline void print_counts(const char *function)
{
	char line[128];
	int length =
		snprintf(line, sizeof(line), "%s %zu %zu\n", function, allocated_bytes, held_bytes);

	if (write(STDOUT_FILENO, line, length) != length)
		abort();
	allocated_bytes = 0;
	held_bytes = 0;
}

#define RUN(scenario, ...) (scenario(__VA_ARGS__), print_counts(#scenario))

#endif
