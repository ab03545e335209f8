/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The function names of one ELF file, by file offset. */
#ifndef SYMBOLS_SYMTAB_H
#define SYMBOLS_SYMTAB_H

#include "base/strtab.h"
#include "elf/elf_file.h"

struct symtab;

/*
 * Reads the symbols of @elf, and keeps no reference to @elf. Never returns NULL: the result is
 * empty if @elf is NULL or has no symbols.
 */
struct symtab *symtab_open(Elf *elf);

/*
 * Reads the symbols of @file as symtab_open() does, but computes file offsets from @file->segments,
 * which the caller may have modified. @file may be NULL.
 */
struct symtab *symtab_open_file(const struct elf_file *file);
void symtab_destroy(struct symtab *symtab);

/*
 * Returns the name of the function that contains @offset and stores its start in @start, or returns
 * NULL. The name is not demangled, has no symbol version, and is valid until symtab_destroy().
 */
const char *symtab_find(struct symtab *symtab, u64 offset, u64 *start);

/*
 * Like symtab_find(), but returns the ID in @strings of the demangled name, or 0. The ID is cached,
 * so every call for one @symtab must pass the same @strings.
 */
u32 symtab_intern_name(struct symtab *symtab, u64 offset, u64 *start, struct strtab *strings);

/* Returns the size in bytes of the function that starts at the file offset @start, or 0. */
u64 symtab_get_symbol_size(struct symtab *symtab, u64 start);

/* Returns the file's build ID in hexadecimal, or "" if it has none. */
const char *symtab_get_build_id(const struct symtab *symtab);

/* Returns whether the file is a stripped Go program whose function table could not be read. */
bool symtab_is_missing_go_names(const struct symtab *symtab);

#endif
