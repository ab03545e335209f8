/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Typed dynamic arrays. A zeroed array is empty. Growth invalidates pointers to its elements. */
#ifndef BASE_ARRAY_H
#define BASE_ARRAY_H

#include "base/base.h"

#define ARRAY(type)              \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

/*
 * Reallocates @items for at least @min_capacity elements, and updates @capacity. Returns the new
 * address. Exits if memory runs out.
 */
void *array_grow(void *items, size_t *capacity, size_t min_capacity, size_t element_size);

/* Ensures capacity for @n more elements. */
#define array_reserve(array, n)                                                  \
	((void)(unlikely((array)->capacity - (array)->count < (n)) &&            \
		((array)->items = array_grow((array)->items, &(array)->capacity, \
					     (array)->count + (n), sizeof(*(array)->items)))))

/* Appends one uninitialized element and returns its address. */
#define array_push(array) (array_reserve(array, 1), &(array)->items[(array)->count++])

/* Appends copies of the @n elements at @elements. */
#define array_append(array, elements, n)                                                          \
	((n) ? (array_reserve(array, n),                                                          \
		memcpy((array)->items + (array)->count, elements, (n) * sizeof(*(array)->items)), \
		(void)((array)->count += (n))) :                                                  \
	       (void)0)

/* Iterates over @array, declaring @element as a pointer to each element in turn. */
#define array_for_each(element, array)                            \
	for (typeof((array)->items + 0) element = (array)->items; \
	     (size_t)(element - (array)->items) < (array)->count; element++)

#define array_sort(array, compare)                                                         \
	((array)->count ?                                                                  \
		 qsort((array)->items, (array)->count, sizeof(*(array)->items), compare) : \
		 (void)0)

#define array_deinit(array) (free((array)->items), (void)memset((array), 0, sizeof(*(array))))

#endif
