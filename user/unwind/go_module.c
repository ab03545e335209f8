// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds Go's pclntab by its section name, or by scanning for runtime.moduledata. */
#include "unwind/go_module.h"

#include "arch/arch.h"
#include "base/cursor.h"

#define MAX_NAMES_OFFSET 256 /* the name table follows the header and its padding */

struct go_slice {
	u64 address;
	u64 length;
	u64 capacity;
};

/* The start of runtime.moduledata, which is the same in Go 1.16 to 1.26. */
struct go_module_data {
	u64 header;
	struct go_slice names;
	struct go_slice units;
	struct go_slice files;
	struct go_slice programs;
	struct go_slice functions;
	struct go_slice function_index;
	u64 buckets;
	u64 min_pc;
	u64 max_pc;
	u64 text;
};

static bool parse_header(struct go_module *module, struct elf_span table)
{
	const struct go_header *header = &module->header;

	if (table.size < sizeof(*header))
		return false;
	module->table = table;
	memcpy(&module->header, table.data, sizeof(*header));
	module->text = header->text;
	return (header->magic == GO_MAGIC_1_18 || header->magic == GO_MAGIC_1_20) &&
	       header->pointer_size == 8 && header->nr_functions <= table.size / 8;
}

/* Applies the relative relocations of @file to @copy of @section, for a load address of 0. */
static void relocate_copy(const struct elf_file *file, struct elf_span section, u8 *copy)
{
	const struct arch_ops *arch = arch_find_by_file(file);
	struct elf_span table = elf_file_read(file, elf_file_get_dynamic_value(file, DT_RELA),
					      elf_file_get_dynamic_value(file, DT_RELASZ));
	Elf64_Rela entry;

	if (!arch)
		return;
	for (size_t table_offset = 0; table_offset + sizeof(entry) <= table.size;
	     table_offset += sizeof(entry)) {
		u64 offset;

		memcpy(&entry, (const u8 *)table.data + table_offset, sizeof(entry));
		offset = entry.r_offset - section.address;
		if (ELF64_R_TYPE(entry.r_info) == arch->relocations.relative &&
		    offset <= section.size - sizeof(entry.r_addend))
			memcpy(copy + offset, &entry.r_addend, sizeof(entry.r_addend));
	}
}

/*
 * Returns the offset from runtime.text of the function at @index. If @index is the function count,
 * returns the end of the last function.
 */
static u64 get_entry_offset(const struct go_module *module, u64 index)
{
	struct cursor cursor = cursor_create(module->table.data, module->table.size);

	cursor_read_bytes(&cursor, module->header.functions + 8 * index);
	return cursor_read_fixed(&cursor, 4);
}

/*
 * Fills @module from @data, a candidate for runtime.moduledata. Returns whether @data is consistent
 * with the table that it points to.
 */
static bool match_module_data(struct go_module *module, const struct elf_file *file,
			      const struct go_module_data *data)
{
	u64 size = data->functions.address + data->functions.length - data->header;

	if (data->names.address - data->header > MAX_NAMES_OFFSET ||
	    data->function_index.address != data->functions.address ||
	    !elf_file_find_load_segment(file, data->text, PF_X) || size < sizeof(module->header) ||
	    !parse_header(module, elf_file_read(file, data->header, size)))
		return false;
	module->text = data->text;
	return data->functions.address == data->header + module->header.functions &&
	       data->min_pc == data->text + get_entry_offset(module, 0) &&
	       data->max_pc == data->text + get_entry_offset(module, module->header.nr_functions);
}

static bool find_module_data(struct go_module *module, const struct elf_file *file)
{
	struct elf_span section =
		elf_section_read(elf_file_find_section(file, ".go.module") ?:
					 elf_file_find_section(file, ".noptrdata"));
	__cleanup_free u8 *copy = NULL;

	if (section.size < sizeof(struct go_module_data))
		return false;
	copy = xmemdup(section.data, section.size, section.size);
	relocate_copy(file, section, copy);
	for (size_t offset = 0; offset + sizeof(struct go_module_data) <= section.size;
	     offset += sizeof(u64)) {
		if (match_module_data(module, file, (const void *)(copy + offset)))
			return true;
	}
	return false;
}

static Elf_Scn *find_table_section(const struct elf_file *file)
{
	return elf_file_find_section(file, ".gopclntab") ?:
		       elf_file_find_section(file, ".data.rel.ro.gopclntab");
}

bool go_module_find(struct go_module *module, const struct elf_file *file)
{
	if (parse_header(module, elf_section_read(find_table_section(file))) && module->text)
		return true;
	return find_module_data(module, file);
}

bool elf_file_has_go_code(const struct elf_file *file)
{
	return find_table_section(file) || elf_file_find_section(file, ".go.buildinfo");
}
