// SPDX-License-Identifier: GPL-2.0-or-later
/* Merges the symbols of .dynsym, .symtab, .gnu_debugdata, Go's pclntab and stubs. */
#include <stdio.h>

#include "base/strtab.h"
#include "elf/build_id.h"
#include "symbols/demangle.h"
#include "symbols/stubs.h"
#include "symbols/symtab.h"
#include "elf/decompress.h"
#include "unwind/go_pclntab.h"
#include "unwind/go_module.h"

#define MAX_COMPRESSION_RATIO 256

struct symtab {
	struct symbol_set functions;
	struct symbol_set stubs;
	struct elf_symbols full; /* .symtab */
	struct elf_symbols dynamic; /* .dynsym */
	struct elf_symbols mini_debuginfo; /* the .symtab in .gnu_debugdata */
	struct go_table go;
	bool is_missing_go_names;
	struct strtab rewritten_names; /* storage for replace_version_suffix() */
	struct build_id build_id;
};

/*
 * Adds the symbols in .gnu_debugdata (MiniDebugInfo), a small compressed ELF file in which
 * distributions keep the symbols that they strip.
 */
static void read_mini_debuginfo(struct symtab *symtab, const struct elf_file *file)
{
	struct elf_span compressed =
		elf_section_read(elf_file_find_section(file, ".gnu_debugdata"));
	__cleanup_close int fd = decompress_to_memfd(compressed.data, compressed.size,
						     compressed.size * MAX_COMPRESSION_RATIO);
	Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ, NULL);
	struct elf_file embedded_file;

	if (elf_file_init(&embedded_file, elf)) {
		memcpy(embedded_file.segments, file->segments, sizeof(embedded_file.segments));
		embedded_file.nr_segments = file->nr_segments;
		elf_symbols_init(&symtab->mini_debuginfo, &embedded_file, SHT_SYMTAB);
		elf_symbols_collect(&symtab->mini_debuginfo, &embedded_file, &symtab->functions);
	}
	elf_end(elf);
}

static void read_go_symbols(struct symtab *symtab, const struct elf_file *file)
{
	struct go_function function;

	go_table_init(&symtab->go, file);
	symtab->is_missing_go_names =
		!symtab->go.count && !symtab->full.entries && elf_file_has_go_code(file);
	for (size_t i = 0; i < symtab->go.count; i++)
		if (go_function_read(&symtab->go, i, &function) && *function.name)
			symbol_set_add(&symtab->functions, function.offset,
				       (struct symbol){ function.name, function.size, STB_GLOBAL });
}

struct symtab *symtab_open_file(const struct elf_file *file)
{
	struct symtab *symtab = XCNEW(struct symtab);

	strtab_init(&symtab->rewritten_names);
	if (!file)
		return symtab;
	symtab->build_id = build_id_from_file(file);
	elf_symbols_init(&symtab->dynamic, file, SHT_DYNSYM);
	elf_symbols_init(&symtab->full, file, SHT_SYMTAB);
	elf_symbols_collect(&symtab->dynamic, file, &symtab->functions);
	elf_symbols_collect(&symtab->full, file, &symtab->functions);
	read_mini_debuginfo(symtab, file);
	read_go_symbols(symtab, file);
	stubs_name_plt(&symtab->stubs, file, &symtab->dynamic, &symtab->functions);
	stubs_name_vdso(&symtab->functions, file, &symtab->dynamic);
	return symtab;
}

struct symtab *symtab_open(Elf *elf)
{
	struct elf_file file;

	return symtab_open_file(elf_file_init(&file, elf) ? &file : NULL);
}

void symtab_destroy(struct symtab *symtab)
{
	if (!symtab)
		return;
	symbol_set_deinit(&symtab->stubs);
	symbol_set_deinit(&symtab->functions);
	elf_symbols_deinit(&symtab->full);
	elf_symbols_deinit(&symtab->dynamic);
	elf_symbols_deinit(&symtab->mini_debuginfo);
	go_table_deinit(&symtab->go);
	strtab_deinit(&symtab->rewritten_names);
	free(symtab);
}

/* Returns @name without any "@VERSION", and with @suffix appended. @symtab owns the result. */
static const char *replace_version_suffix(struct symtab *symtab, const char *name,
					  const char *suffix)
{
	char *rewritten __cleanup_free = NULL;
	const char *version = strchrnul(name, '@');

	if (!*version && !*suffix)
		return name;
	rewritten = xasprintf("%.*s%s", (int)(version - name), name, suffix);
	return strtab_get_text(&symtab->rewritten_names,
			       strtab_intern(&symtab->rewritten_names, rewritten));
}

/* Returns the symbol that contains @offset, or NULL. Sets @start, and the @suffix of its name. */
static __always_inline struct symbol *find_symbol(struct symtab *symtab, u64 offset, u64 *start,
						  const char **suffix)
{
	/* Search stubs first: mold emits symbols for them, with its own naming scheme. */
	struct symbol *stub = symbol_set_find(&symtab->stubs, offset, start);

	*suffix = stub ? "@plt" : "";
	return stub ?: symbol_set_find(&symtab->functions, offset, start);
}

const char *symtab_find(struct symtab *symtab, u64 offset, u64 *start)
{
	const char *suffix;
	const struct symbol *symbol = find_symbol(symtab, offset, start, &suffix);

	return symbol ? replace_version_suffix(symtab, symbol->name, suffix) : NULL;
}

u32 symtab_intern_name(struct symtab *symtab, u64 offset, u64 *start, struct strtab *strings)
{
	const char *suffix;
	struct symbol *symbol = find_symbol(symtab, offset, start, &suffix);

	if (!symbol)
		return 0;
	if (!symbol->name_id)
		symbol->name_id = demangle_intern(
			strings, replace_version_suffix(symtab, symbol->name, suffix));
	return symbol->name_id;
}

u64 symtab_get_symbol_size(struct symtab *symtab, u64 start)
{
	u64 symbol_start = 0, size;
	const char *suffix;
	const struct symbol *symbol = find_symbol(symtab, start, &symbol_start, &suffix);
	const struct offset_index *index = &symtab->functions.index;
	size_t next_index = offset_index_upper_bound(index, start);

	if (!symbol || symbol_start != start)
		return 0;
	size = symbol->size;
	if (symbol->is_label && next_index < index->keys.count)
		size = MIN(size, offset_index_get_offset(index, next_index) - start);
	return size;
}

const char *symtab_get_build_id(const struct symtab *symtab)
{
	return symtab->build_id.text;
}

bool symtab_is_missing_go_names(const struct symtab *symtab)
{
	return symtab->is_missing_go_names;
}
