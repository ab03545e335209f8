// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Usage: loader deepbind|namespace LIBRARY. Built with -DLIBRARY, this file is that library, which
 * frees a block of the program directly if both use the same allocator.
 */
#include <dlfcn.h>
#include <string.h>

#include "allocation_counts.h"

#ifdef LIBRARY
SCENARIO allocate_in_library(void)
{
	count_held(malloc(1111), 1111);
	free(count_freed(malloc(2222), 2222));
}

void run_library(void *block, void (*program_free)(void *block));
void run_library(void *block, void (*program_free)(void *block))
{
	RUN(allocate_in_library);
	if (program_free == free)
		free(block);
	else
		program_free(block);
}
#else
SCENARIO allocate_for_library(void **block)
{
	*block = count_freed(malloc(3333), 3333);
}

int main(int argc, char **argv)
{
	void *library = strcmp(argv[1], "namespace") ? dlopen(argv[2], RTLD_NOW | RTLD_DEEPBIND) :
						       dlmopen(LM_ID_NEWLM, argv[2], RTLD_NOW);
	void *block;

	if (!library)
		return 1;
	RUN(allocate_for_library, &block);
	((void (*)(void *, void (*)(void *)))dlsym(library, "run_library"))(block, free);
	return dlclose(library);
}
#endif
