/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The encoding of a kernel function's name in the fields of a tracepoint sample. */
#ifndef PROFILE_FIELD_SYMBOL_H
#define PROFILE_FIELD_SYMBOL_H

#include "base/base.h"

#define FIELD_SYMBOL_TAG 0xc0de /* no address has these top bits */

/* In a recording, this replaces the address in a field that is printed with %ps or %pS. */
struct field_symbol {
	u32 function_offset; /* bytes from the function's start to the address */
	u16 name_offset; /* offset of the function's name, which follows the tracepoint's fields */
	u16 tag; /* FIELD_SYMBOL_TAG */
};

static_assert(sizeof(struct field_symbol) == sizeof(u64), "it replaces a pointer");

#endif
