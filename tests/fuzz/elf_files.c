// SPDX-License-Identifier: GPL-2.0-or-later
/* Fuzzes the readers of an ELF file's unwind data and symbols, and the demangler. */
#include "fuzz.h"
#include "symbols/demangle.h"
#include "symbols/symtab.h"
#include "unwind/cfi.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	__cleanup_free char *copy = xmemdup(data, size, size + 1);
	__cleanup_free struct kflame_table *table = NULL;
	Elf *elf = elf_version(EV_CURRENT) ? elf_memory(copy, size) : NULL;
	struct symtab *symtab = symtab_open(elf);
	struct cfi *cfi = cfi_open(elf);

	elf_end(elf);
	table = cfi_compile(cfi);
	if (!kflame_table_is_valid(table, kflame_table_get_size(table)))
		abort();
	for (u64 offset = 0, start; offset < size; offset += size / 64 + 1) {
		const char *name = symtab_find(symtab, offset, &start);
		struct kflame_rule rule;

		free(demangle_symbol(name ?: ""));
		cfi_find_rule(cfi, offset, &rule);
	}
	cfi_destroy(cfi);
	symtab_destroy(symtab);
	return 0;
}
