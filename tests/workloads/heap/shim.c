// SPDX-License-Identifier: GPL-2.0-or-later
/* An LD_PRELOAD library of the user, which wraps libc's allocator. */
#include <stdlib.h>

#include "imports.h"

void *malloc(size_t size)
{
	return __libc_malloc(size < 1 << 30 ? size + 16 : size);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's is reserved */
void free(void *block)
{
	__libc_free(block);
}
