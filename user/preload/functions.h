/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Looks up the functions to hook by symbol name. */
#ifndef PRELOAD_FUNCTIONS_H
#define PRELOAD_FUNCTIONS_H

#include "preload/hook.h"

#pragma GCC visibility push(hidden)

/* Returns the type of the function whose symbol is @name, or NULL if it needs no hook. */
const struct function_type *find_function_type(const char *name);
bool is_malloc(const struct function_type *type);
bool is_cxx_operator(const struct function_type *type);

#pragma GCC visibility pop

#endif
