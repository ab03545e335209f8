/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Demangling of C++ and Rust symbols. */
#ifndef SYMBOLS_DEMANGLE_H
#define SYMBOLS_DEMANGLE_H

#include "base/strtab.h"

/*
 * Returns @name demangled, without parameter lists or Rust hashes, or a copy of @name if it cannot
 * be demangled. Keeps any "@" suffix. The caller frees the result.
 */
char *demangle_symbol(const char *name);

/* Demangles @name as demangle_symbol() does, and returns the ID of the result in @strings. */
u32 demangle_intern(struct strtab *strings, const char *name);

#endif
