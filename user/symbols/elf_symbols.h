/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One symbol table of an ELF file: .symtab or .dynsym. */
#ifndef SYMBOLS_ELF_SYMBOLS_H
#define SYMBOLS_ELF_SYMBOLS_H

#include "elf/elf_file.h"
#include "symbols/symbol_set.h"

struct elf_symbols {
	Elf_Data *entries; /* NULL if there are none; valid until elf_end() */
	char *names; /* a copy of the string table; valid until elf_symbols_deinit() */
	size_t names_size;
};

/*
 * Reads the symbol table of @file whose type is @type, SHT_SYMTAB or SHT_DYNSYM. @table is empty if
 * there is none. Without a .dynsym section, SHT_DYNSYM uses the dynamic segment.
 */
void elf_symbols_init(struct elf_symbols *table, const struct elf_file *file, u32 type);
void elf_symbols_deinit(struct elf_symbols *table);

/* Returns the name of the symbol at @index, or NULL if it has none. */
const char *elf_symbols_get_name(const struct elf_symbols *table, u32 index);

/* Adds the code symbols of @table to @set, by their offsets in @file. @set borrows the names. */
void elf_symbols_collect(const struct elf_symbols *table, const struct elf_file *file,
			 struct symbol_set *set);

#endif
