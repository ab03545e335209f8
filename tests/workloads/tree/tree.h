/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The interface between tree.c and the functions that generate.py prints. */
#ifndef TREE_H
#define TREE_H

#include <stdbool.h>
#include <sys/stat.h>

#include "workload.h"

#define END_OF_PATH 255

extern bool makes_syscalls;

/* Calls one function for each element of @path, which selects the call site in its caller. */
long call_root(const unsigned char *path);

static inline __attribute__((always_inline)) long do_leaf_work(void)
{
	static struct stat status;

	if (makes_syscalls)
		return stat("/dev/null", &status);
	count_to(2000);
	return 0;
}

#endif
