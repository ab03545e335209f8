/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Loading of rarely needed shared libraries on demand. They are never unloaded. */
#ifndef BASE_DYNAMIC_LIBRARY_H
#define BASE_DYNAMIC_LIBRARY_H

#include "base/error.h"

/* Loads @library and returns the address of its symbol @name, or NULL with an error message. */
void *dynamic_library_load_symbol(const char *library, const char *name);

/* Loads the function @name from @library, typed as its header declares it. NULL on failure. */
#define LOAD_LIBRARY_FUNCTION(library, name) \
	((typeof(name) *)dynamic_library_load_symbol(library, #name))

#endif
