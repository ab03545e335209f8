// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads an ELF symbol table, and selects the symbols that refer to code. */
#include "base/cursor.h"
#include "symbols/elf_symbols.h"

#define GNU_HASH_HEADER_SIZE 16
#define MAX_CHAIN_SIZE 65536

static struct cursor create_address_cursor(const struct elf_file *file, u64 address, u64 size)
{
	struct elf_span span = elf_file_read(file, address, size);

	return cursor_create(span.data, span.size);
}

/*
 * Returns the symbol count from the DT_GNU_HASH table at @address. The last symbol is at the end of
 * the chain with the highest start index.
 */
static u64 count_gnu_hash_symbols(const struct elf_file *file, u64 address)
{
	struct cursor cursor = create_address_cursor(file, address, GNU_HASH_HEADER_SIZE);
	u64 nr_buckets = cursor_read_fixed(&cursor, 4);
	u64 first_hashed = cursor_read_fixed(&cursor, 4);
	u64 bloom_size =
		gelf_fsize(file->elf, ELF_T_ADDR, cursor_read_fixed(&cursor, 4), EV_CURRENT);
	u64 buckets_address = address + GNU_HASH_HEADER_SIZE + bloom_size, last_index = 0;

	for (cursor = create_address_cursor(file, buckets_address, 4 * nr_buckets);
	     cursor_get_remaining(&cursor);) {
		u64 chain_start = cursor_read_fixed(&cursor, 4);

		last_index = MAX(last_index, chain_start);
	}
	if (last_index < first_hashed)
		return first_hashed;
	cursor = create_address_cursor(
		file, buckets_address + 4 * (nr_buckets + last_index - first_hashed),
		MAX_CHAIN_SIZE);
	while (cursor_get_remaining(&cursor) && !(cursor_read_fixed(&cursor, 4) & 1))
		last_index++;
	return last_index + 1;
}

/* Returns the number of dynamic symbols, which only the hash tables record, or 0 without one. */
static u64 count_dynamic_symbols(const struct elf_file *file)
{
	u64 hash = elf_file_get_dynamic_value(file, DT_HASH),
	    gnu_hash = elf_file_get_dynamic_value(file, DT_GNU_HASH);
	struct cursor cursor;

	if (!hash)
		return gnu_hash ? count_gnu_hash_symbols(file, gnu_hash) : 0;
	cursor = create_address_cursor(file, hash + 4, 4);
	return cursor_read_fixed(&cursor, 4);
}

static void set_table_data(struct elf_symbols *table, Elf_Data *entries, struct elf_span names)
{
	table->entries = entries;
	table->names = xmalloc(names.size + 1);
	table->names_size = names.size;
	memcpy(table->names, names.data, names.size);
	table->names[names.size] = '\0';
}

static void read_dynamic_symbols(struct elf_symbols *table, const struct elf_file *file)
{
	u64 address = elf_file_get_dynamic_value(file, DT_SYMTAB), offset, size;

	if (!address || !elf_file_get_offset(file, address, 0, &offset))
		return;
	size = gelf_fsize(file->elf, ELF_T_SYM, count_dynamic_symbols(file), EV_CURRENT);
	set_table_data(table, elf_file_get_data(file, offset, size, ELF_T_SYM),
		       elf_file_read(file, elf_file_get_dynamic_value(file, DT_STRTAB),
				     elf_file_get_dynamic_value(file, DT_STRSZ)));
}

void elf_symbols_init(struct elf_symbols *table, const struct elf_file *file, u32 type)
{
	GElf_Shdr header;

	*table = (struct elf_symbols){};
	if (gelf_getshdr(elf_file_find_section_by_type(file, type), &header))
		set_table_data(table,
			       elf_file_get_data(file, header.sh_offset, header.sh_size, ELF_T_SYM),
			       elf_section_read(elf_getscn(file->elf, header.sh_link)));
	else if (type == SHT_DYNSYM)
		read_dynamic_symbols(table, file);
}

void elf_symbols_deinit(struct elf_symbols *table)
{
	free(table->names);
}

static const char *get_entry_name(const struct elf_symbols *table, const GElf_Sym *entry)
{
	if (!entry->st_name || entry->st_name >= table->names_size)
		return NULL;
	/* NOLINTNEXTLINE(clang-analyzer-core.NullPointerArithm): without names, the size is 0 */
	return table->names + entry->st_name;
}

const char *elf_symbols_get_name(const struct elf_symbols *table, u32 index)
{
	GElf_Sym entry;

	return gelf_getsym(table->entries, (int)index, &entry) ? get_entry_name(table, &entry) :
								 NULL;
}

/*
 * Returns the number of bytes from @entry, a symbol without a size, to the end of its section or
 * segment, or 0 if it is not code. An STT_NOTYPE symbol needs a section to distinguish code from
 * data.
 */
static u64 get_max_label_size(const struct elf_file *file, const GElf_Sym *entry)
{
	const GElf_Phdr *load;
	GElf_Shdr section;

	if (gelf_getshdr(elf_getscn(file->elf, entry->st_shndx), &section)) {
		u64 section_offset = entry->st_value - section.sh_addr;

		if (!(section.sh_flags & SHF_EXECINSTR) || section_offset >= section.sh_size)
			return 0;
		return section.sh_size - section_offset;
	}
	if (GELF_ST_TYPE(entry->st_info) == STT_NOTYPE)
		return 0;
	load = elf_file_find_load_segment(file, entry->st_value, PF_X);
	return load->p_vaddr + load->p_filesz - entry->st_value;
}

static bool is_code_candidate(const GElf_Sym *entry)
{
	u8 type = GELF_ST_TYPE(entry->st_info);

	return (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE) &&
	       entry->st_shndx != SHN_UNDEF && entry->st_shndx != SHN_ABS;
}

/*
 * Returns whether @entry is an arm64 mapping symbol, which marks the start of code or data. Tests
 * the type first, because reading the @name of every function would miss the cache.
 */
static bool is_mapping_symbol(const GElf_Sym *entry, const char *name)
{
	return GELF_ST_TYPE(entry->st_info) == STT_NOTYPE && name[0] == '$' &&
	       (name[1] == 'x' || name[1] == 'd') && (!name[2] || name[2] == '.');
}

/*
 * Converts the section-relative value of @entry, a kernel module's symbol, to an address. The
 * caller has assigned the section addresses. Returns whether the section is executable.
 */
static bool relocate_module_symbol(const struct elf_file *file, GElf_Sym *entry)
{
	GElf_Shdr section;

	if (!gelf_getshdr(elf_getscn(file->elf, entry->st_shndx), &section))
		return false;
	entry->st_value += section.sh_addr;
	return section.sh_flags & SHF_EXECINSTR;
}

void elf_symbols_collect(const struct elf_symbols *table, const struct elf_file *file,
			 struct symbol_set *set)
{
	GElf_Sym entry;

	for (int i = 1; gelf_getsym(table->entries, i, &entry); i++) {
		const char *name = get_entry_name(table, &entry);
		u64 offset, size;

		if (!name || !is_code_candidate(&entry) || is_mapping_symbol(&entry, name) ||
		    (file->header.e_type == ET_REL && !relocate_module_symbol(file, &entry)) ||
		    !elf_file_get_offset(file, entry.st_value, PF_X, &offset))
			continue;
		size = entry.st_size ?: get_max_label_size(file, &entry);
		if (!size)
			continue;
		symbol_set_add(set, offset,
			       (struct symbol){
				       .name = name,
				       .size = MIN(size, UINT32_MAX),
				       .binding = GELF_ST_BIND(entry.st_info),
				       .is_label = !entry.st_size,
				       .is_ifunc = GELF_ST_TYPE(entry.st_info) == STT_GNU_IFUNC,
			       });
	}
}
