/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Locates a Go program's function table (pclntab), and runtime.text, the base of its code offsets.
 *
 * Up to Go 1.25 the table's header has that address, unless a relocation supplies it. An external
 * linker also merges a PIE's table into .data.rel.ro. From Go 1.26 on, only runtime.moduledata has
 * the address. See runtime/symtab.go and cmd/link/internal/ld/symtab.go.
 */
#ifndef UNWIND_GO_MODULE_H
#define UNWIND_GO_MODULE_H

#include "elf/elf_file.h"

#define GO_MAGIC_1_18 0xfffffff0
#define GO_MAGIC_1_20 0xfffffff1 /* adds a 4-byte field to each function record */

/* runtime.pcHeader. The members from @names on are byte offsets from the start of the header. */
struct go_header {
	u32 magic;
	u8 padding[2];
	u8 instruction_size;
	u8 pointer_size;
	u64 nr_functions;
	u64 nr_files;
	u64 text;
	u64 names;
	u64 units;
	u64 files;
	u64 programs;
	u64 functions;
};

struct go_module {
	struct elf_span table; /* the pclntab, which starts with @header */
	struct go_header header;
	u64 text; /* virtual address of runtime.text */
};

/* Fills @module from @file. Returns false if @file has no Go code or an unknown layout. */
bool go_module_find(struct go_module *module, const struct elf_file *file);

/* Returns whether @file has a section that Go's linker emits. */
bool elf_file_has_go_code(const struct elf_file *file);

#endif
