/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The symbol tables of the ELF objects in this process. */
#ifndef PRELOAD_SYMBOLS_H
#define PRELOAD_SYMBOLS_H

#include <link.h>

#include "preload/freestanding.h"

/* The debugger interfaces of glibc and of musl. Only one of them exists in a process. */
#pragma weak _r_debug
extern struct r_debug *_dl_debug_addr __attribute__((weak)); /* NOLINT */
extern Elf64_Dyn _DYNAMIC[] __attribute__((visibility("hidden"))); /* NOLINT */

#pragma GCC visibility push(hidden)

struct symbol_table {
	const Elf64_Sym *symbols;
	size_t count;
	const char *strings;
	size_t strings_size;
};

struct mapped_file {
	const u8 *data; /* NULL if the file could not be mapped */
	size_t size;
};

/* Sets @table to the .dynsym of @object. */
void get_dynamic_symbols(const struct link_map *object, struct symbol_table *table);
/* Returns whether @object defines the dynamic symbol @name. */
bool defines_symbol(const struct link_map *object, const char *name);
/*
 * Returns whether @name is in the .dynstr of @object, which may therefore import it. .dynsym cannot
 * be searched instead, because an empty hash table gives no count of undefined symbols.
 */
bool has_dynamic_string(const struct link_map *object, const char *name);

/* Maps the file of @executable, the first object, into @file. Sets its data to NULL on failure. */
void map_executable(const struct link_map *executable, struct mapped_file *file);
void unmap_file(const struct mapped_file *file);
/* Sets @table to the .symtab of @file. Returns false if @file has no valid .symtab. */
bool get_static_symbols(const struct mapped_file *file, struct symbol_table *table);
/*
 * Returns the next PT_LOAD segment of @file whose p_flags equal @flags, or NULL. The search starts
 * after @previous, or at the first segment if @previous is NULL.
 */
const Elf64_Phdr *get_next_segment(const struct mapped_file *file, const Elf64_Phdr *previous,
				   u32 flags);

#pragma GCC visibility pop

#endif
