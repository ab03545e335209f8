/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Synthesizes symbols for unnamed code: PLT stubs, and the jump targets of vDSO exports. */
#ifndef SYMBOLS_STUBS_H
#define SYMBOLS_STUBS_H

#include "symbols/elf_symbols.h"

/*
 * Adds the PLT stubs of @file to @stubs, each named after its target function. Names come from the
 * dynamic symbol table @dynamic or, for an IRELATIVE relocation, from the IFUNC resolver's symbol
 * in @functions.
 */
void stubs_name_plt(struct symbol_set *stubs, const struct elf_file *file,
		    const struct elf_symbols *dynamic, struct symbol_set *functions);

/*
 * If @file is the vDSO, adds to @functions each unnamed function that an exported function only
 * jumps to, with the name of that export. @dynamic is the dynamic symbol table of @file.
 */
void stubs_name_vdso(struct symbol_set *functions, const struct elf_file *file,
		     const struct elf_symbols *dynamic);

#endif
