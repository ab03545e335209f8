// SPDX-License-Identifier: GPL-2.0-or-later
/* Usage: sparse COUNT. Leaks COUNT blocks of 4 KiB from an allocator that uses no memory. */
#include <stdint.h>

#include "allocation_counts.h"

static uintptr_t next_address = 1UL << 40;

static __attribute__((noipa)) void *je_malloc(size_t size)
{
	return (void *)(next_address += size);
}

int main(int argc, char **argv)
{
	for (long i = atol(argv[1]); i; i--)
		count_held(je_malloc(4096), 4096);
	return 0;
}
