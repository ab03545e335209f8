// SPDX-License-Identifier: GPL-2.0-or-later
/* A dynamically linked 32-bit program that needs no 32-bit headers or start files. */
#include "imports.h"

__attribute__((force_align_arg_pointer)) void start_program(void)
{
	puts("compat");
	exit(0);
}
