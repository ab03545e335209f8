// SPDX-License-Identifier: GPL-2.0-or-later
/* Loading of shared libraries on demand, with dlopen(). */
#include "base/dynamic_library.h"

#include <dlfcn.h>

void *dynamic_library_load_symbol(const char *library, const char *name)
{
	void *handle = dlopen(library, RTLD_LAZY), *function = handle ? dlsym(handle, name) : NULL;

	if (!function)
		error_set("%s", dlerror());
	return function;
}
