// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads ELF symbol tables: .dynsym from memory, and .symtab from the executable file. */
#include "preload/symbols.h"

#include <fcntl.h>
#include <sys/mman.h>

struct gnu_hash {
	u32 bucket_count;
	u32 first_symbol;
	u32 bloom_size;
	u32 bloom_shift;
	u64 bloom[];
};

/*
 * Returns the address in the dynamic entry @tag of @object, or NULL. glibc relocates the addresses
 * in a writable dynamic section, and musl does not.
 */
static const void *get_dynamic_address(const struct link_map *object, s64 tag)
{
	for (const Elf64_Dyn *entry = object->l_ld; entry && entry->d_tag; entry++) {
		uintptr_t address = entry->d_un.d_ptr;

		if (entry->d_tag == tag)
			return (void *)(address < object->l_addr ? address + object->l_addr :
								   address);
	}
	return NULL;
}

static const u32 *get_buckets(const struct gnu_hash *hash)
{
	return (const u32 *)(hash->bloom + hash->bloom_size);
}

static bool is_last_in_chain(const struct gnu_hash *hash, u32 index)
{
	return get_buckets(hash)[hash->bucket_count + index - hash->first_symbol] & 1;
}

static size_t count_hashed_symbols(const struct gnu_hash *hash)
{
	u32 last = 0;

	for (u32 i = 0; i < hash->bucket_count; i++)
		last = MAX(last, get_buckets(hash)[i]);
	if (!last)
		return 0;
	while (!is_last_in_chain(hash, last))
		last++;
	return last + 1;
}

void get_dynamic_symbols(const struct link_map *object, struct symbol_table *table)
{
	const struct gnu_hash *gnu_hash = get_dynamic_address(object, DT_GNU_HASH);
	const u32 *sysv_hash = get_dynamic_address(object, DT_HASH);

	table->symbols = get_dynamic_address(object, DT_SYMTAB);
	table->strings = get_dynamic_address(object, DT_STRTAB);
	table->strings_size = SIZE_MAX;
	if (gnu_hash)
		table->count = count_hashed_symbols(gnu_hash);
	else
		table->count = sysv_hash ? sysv_hash[1] : 0;
}

static bool is_definition(const Elf64_Sym *symbol, const char *strings, const char *name)
{
	return symbol->st_shndx != SHN_UNDEF && are_strings_equal(strings + symbol->st_name, name);
}

bool defines_symbol(const struct link_map *object, const char *name)
{
	const struct gnu_hash *hash = get_dynamic_address(object, DT_GNU_HASH);
	struct symbol_table table;
	u32 name_hash = 5381;

	if (!hash || !hash->bucket_count) {
		get_dynamic_symbols(object, &table);
		for (size_t i = 0; i < table.count; i++)
			if (is_definition(&table.symbols[i], table.strings, name))
				return true;
		return false;
	}
	table.symbols = get_dynamic_address(object, DT_SYMTAB);
	table.strings = get_dynamic_address(object, DT_STRTAB);
	for (const char *character = name; *character; character++)
		name_hash = name_hash * 33 + (u8)*character;
	for (u32 i = get_buckets(hash)[name_hash % hash->bucket_count]; i; i++) {
		if (is_definition(&table.symbols[i], table.strings, name))
			return true;
		if (is_last_in_chain(hash, i))
			break;
	}
	return false;
}

bool has_dynamic_string(const struct link_map *object, const char *name)
{
	const char *strings = get_dynamic_address(object, DT_STRTAB);
	size_t size = 0;

	for (const Elf64_Dyn *entry = object->l_ld; strings && entry->d_tag; entry++)
		if (entry->d_tag == DT_STRSZ)
			size = entry->d_un.d_val;
	/* A linker may store a name as the suffix of another. */
	for (size_t offset = 0; offset < size; offset++)
		if (are_strings_equal(strings + offset, name))
			return true;
	return false;
}

static bool contains_range(const struct mapped_file *file, u64 offset, u64 size)
{
	return offset <= file->size && size <= file->size - offset;
}

/*
 * Returns whether @file is the file of @executable. /proc/self/exe is a different file if the
 * loader was run as a command, or in an emulator.
 */
static bool is_executable_file(const struct mapped_file *file, const struct link_map *executable)
{
	const Elf64_Ehdr *header = (const void *)file->data;
	const Elf64_Phdr *segments;

	if (!contains_range(file, 0, sizeof(*header)) ||
	    !contains_range(file, header->e_phoff, header->e_phnum * sizeof(*segments)))
		return false;
	segments = (const void *)(file->data + header->e_phoff);
	for (size_t i = 0; i < header->e_phnum; i++)
		if (segments[i].p_type == PT_DYNAMIC)
			return executable->l_addr + segments[i].p_vaddr ==
			       (uintptr_t)executable->l_ld;
	return false;
}

void map_executable(const struct link_map *executable, struct mapped_file *file)
{
	long fd = SYSCALL(openat, AT_FDCWD, "/proc/self/exe", O_RDONLY | O_CLOEXEC), size, address;

	file->data = NULL;
	if (fd < 0)
		return;
	size = SYSCALL(lseek, fd, 0, SEEK_END);
	address = size > 0 ? SYSCALL(mmap, 0, size, PROT_READ, MAP_PRIVATE, fd) : -1;
	SYSCALL(close, fd);
	if (address < 0)
		return;
	*file = (struct mapped_file){ (const u8 *)address, size };
	if (!is_executable_file(file, executable)) {
		unmap_file(file);
		file->data = NULL;
	}
}

void unmap_file(const struct mapped_file *file)
{
	if (file->data)
		SYSCALL(munmap, file->data, file->size);
}

bool get_static_symbols(const struct mapped_file *file, struct symbol_table *table)
{
	const Elf64_Ehdr *header = (const void *)file->data;
	const Elf64_Shdr *sections;

	if (!header || !contains_range(file, header->e_shoff, header->e_shnum * sizeof(*sections)))
		return false;
	sections = (const void *)(file->data + header->e_shoff);
	for (const Elf64_Shdr *section = sections; section < sections + header->e_shnum;
	     section++) {
		const Elf64_Shdr *strings;

		if (section->sh_type != SHT_SYMTAB || section->sh_link >= header->e_shnum)
			continue;
		strings = &sections[section->sh_link];
		if (!contains_range(file, section->sh_offset, section->sh_size) ||
		    !contains_range(file, strings->sh_offset, strings->sh_size) ||
		    !strings->sh_size || file->data[strings->sh_offset + strings->sh_size - 1])
			return false;
		table->symbols = (const void *)(file->data + section->sh_offset);
		table->count = section->sh_size / sizeof(Elf64_Sym);
		table->strings = (const char *)file->data + strings->sh_offset;
		table->strings_size = strings->sh_size;
		return true;
	}
	return false;
}

const Elf64_Phdr *get_next_segment(const struct mapped_file *file, const Elf64_Phdr *previous,
				   u32 flags)
{
	const Elf64_Ehdr *header = (const void *)file->data;
	const Elf64_Phdr *segments = (const void *)(file->data + header->e_phoff);

	for (const Elf64_Phdr *segment = previous ? previous + 1 : segments;
	     segment < segments + header->e_phnum; segment++)
		if (segment->p_type == PT_LOAD && segment->p_flags == flags)
			return segment;
	return NULL;
}
