// SPDX-License-Identifier: GPL-2.0-or-later
/* A stub that 32-bit programs preload instead of the library, so their loader prints no error. */
#include "compat.h"

/*
 * Clears the library's name in the link map, because AddressSanitizer aborts unless it is the first
 * library that has a name.
 */
static __attribute__((constructor)) void clear_library_name(void)
{
	for (struct link_map *object = &_r_debug ? _r_debug.r_map : nullptr; object;
	     object = object->l_next)
		if (object->l_ld == _DYNAMIC)
			object->l_name = "";
}
