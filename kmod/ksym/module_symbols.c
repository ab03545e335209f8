// SPDX-License-Identifier: GPL-2.0-or-later
/* Searching and copying a module's ELF symbol table, and finding its build ID. */
#include <linux/elf.h>
#include <linux/slab.h>

#include "compat/module.h"
#include "ksym/module_symbols.h"

#define NOTE_BUILD_ID 3
#define MIN_BUILD_ID_SIZE 8

struct build_id_note {
	Elf64_Nhdr header;
	char name[4];
	u8 id[BUILD_ID_SIZE_MAX];
};

static const char *get_symbol_name(const struct mod_kallsyms *table, const Elf_Sym *entry)
{
	return table->strtab + entry->st_name;
}

/* Return whether @entry names code in @text. Assembler symbols such as "$x" and ".L1" do not. */
static bool is_text_symbol(const struct mod_kallsyms *table, const Elf_Sym *entry,
			   struct kf_range text)
{
	return entry->st_value - text.start < text.size && entry->st_shndx != SHN_UNDEF &&
	       !strchr("$.", *get_symbol_name(table, entry));
}

static bool contains_address(const Elf_Sym *entry, unsigned long address)
{
	return address - entry->st_value < entry->st_size;
}

/*
 * Rank @entry by its end address. A label without a size ranks above a function that ends at it,
 * and below one that extends past it.
 */
static unsigned long get_end_rank(const Elf_Sym *entry)
{
	return 2 * (entry->st_value + entry->st_size) + !entry->st_size;
}

/* Return whether @entry matches @address better than @best. Neither starts after @address. */
static bool is_better_match(const struct mod_kallsyms *table, const Elf_Sym *entry,
			    const Elf_Sym *best, unsigned long address)
{
	if (contains_address(entry, address) != contains_address(best, address))
		return contains_address(entry, address);
	/* init_module and cleanup_module are aliases, so prefer the original name. */
	if (contains_address(entry, address))
		return !strcmp(get_symbol_name(table, best), "init_module") ||
		       !strcmp(get_symbol_name(table, best), "cleanup_module");
	return get_end_rank(entry) > get_end_rank(best);
}

unsigned long kf_module_find_symbol(const struct mod_kallsyms *table, struct kf_range text,
				    unsigned long address, struct kf_symbol *symbol)
{
	unsigned long end = text.start + text.size;
	const Elf_Sym *entry, *best = NULL;

	for (entry = table->symtab; entry < table->symtab + table->num_symtab; entry++) {
		if (!is_text_symbol(table, entry, text))
			continue;
		if (entry->st_value > address)
			end = min_t(unsigned long, end, entry->st_value);
		else if (!best || is_better_match(table, entry, best, address))
			best = entry;
	}
	/* A label without a size extends to the next symbol. */
	if (!best || (best->st_size && !contains_address(best, address)))
		return 0;
	strscpy(symbol->name, get_symbol_name(table, best), sizeof(symbol->name));
	symbol->size = best->st_size ?: end - best->st_value;
	return best->st_value;
}

struct mod_kallsyms *kf_module_copy_symbols(const struct mod_kallsyms *table, struct kf_range text,
					    size_t *size)
{
	const Elf_Sym *entry, *symtab_end = table->symtab + table->num_symtab;
	struct mod_kallsyms *copy;
	size_t count = 0, strtab_size = 0;

	*size = sizeof(*copy);
	for (entry = table->symtab; entry < symtab_end; entry++) {
		if (!is_text_symbol(table, entry, text))
			continue;
		*size += sizeof(*entry) + strlen(get_symbol_name(table, entry)) + 1;
		count++;
	}
	copy = kvzalloc(*size, GFP_KERNEL | __GFP_NOWARN);
	if (!copy)
		return NULL;
	copy->symtab = (void *)(copy + 1);
	copy->strtab = (char *)(copy->symtab + count);
	for (entry = table->symtab; entry < symtab_end; entry++) {
		size_t length = strlen(get_symbol_name(table, entry)) + 1;

		if (!is_text_symbol(table, entry, text))
			continue;
		copy->symtab[copy->num_symtab] = *entry;
		copy->symtab[copy->num_symtab++].st_name = strtab_size;
		memcpy(copy->strtab + strtab_size, get_symbol_name(table, entry), length);
		strtab_size += length;
	}
	return copy;
}

/*
 * Few kernels store the build ID in struct module, so search the read-only data for its note. The
 * search crosses other variables, and therefore the KASAN redzones between them.
 */
__no_sanitize_address size_t kf_module_get_build_id(const struct module *module,
						    u8 id[BUILD_ID_SIZE_MAX])
{
	const struct build_id_note *note;
	unsigned long start, size = kf_module_get_rodata(module, &start), address;

	for (address = start; address + sizeof(*note) <= start + size; address += sizeof(u32)) {
		note = (void *)address;
		if (note->header.n_type != NOTE_BUILD_ID ||
		    note->header.n_namesz != sizeof("GNU") ||
		    memcmp(note->name, "GNU", sizeof("GNU")) ||
		    note->header.n_descsz < MIN_BUILD_ID_SIZE ||
		    note->header.n_descsz > BUILD_ID_SIZE_MAX)
			continue;
		memcpy(id, note->id, note->header.n_descsz);
		return note->header.n_descsz;
	}
	return 0;
}
