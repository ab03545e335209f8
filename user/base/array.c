// SPDX-License-Identifier: GPL-2.0-or-later
/* Reallocation of dynamic arrays. */
#include "base/array.h"

void *array_grow(void *items, size_t *capacity, size_t min_capacity, size_t element_size)
{
	size_t size;

	*capacity = MAX(min_capacity, *capacity * 2 + 8);
	if (ckd_mul(&size, *capacity, element_size))
		size = PTRDIFF_MAX;
	return xrealloc(items, size);
}
