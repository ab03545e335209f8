// SPDX-License-Identifier: GPL-2.0-or-later
/* Parses CIEs and FDEs with libdw, and indexes them from .eh_frame_hdr or by a linear scan. */
#include <dwarf.h>
#include <elfutils/libdw.h>

#include "unwind/fde.h"

#define FORMAT_MASK 0x0f
#define HDR_VERSION 1
#define HDR_TABLE_ENCODING (DW_EH_PE_datarel | DW_EH_PE_sdata4)
#define MAX_CIE_SIZE 256 /* bounds the work, since each FDE may need its CIE parsed */

static const unsigned char elf_ident[EI_NIDENT] = { [EI_CLASS] = ELFCLASS64,
						    [EI_DATA] = ELFDATA2LSB };

static __always_inline u64 read_encoded_value(struct cursor *cursor, u8 encoding)
{
	switch (encoding & FORMAT_MASK) {
	case DW_EH_PE_sdata4:
		return (s32)cursor_read_fixed(cursor, 4);
	case DW_EH_PE_udata4:
		return cursor_read_fixed(cursor, 4);
	case DW_EH_PE_sdata2:
		return (int16_t)cursor_read_fixed(cursor, 2);
	case DW_EH_PE_udata2:
		return cursor_read_fixed(cursor, 2);
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_read_fixed(cursor, 8);
	case DW_EH_PE_uleb128:
		return cursor_read_uleb(cursor);
	case DW_EH_PE_sleb128:
		return cursor_read_sleb(cursor);
	}
	cursor_fail(cursor);
	return 0;
}

/*
 * Reads an absolute or PC-relative pointer in the DW_EH_PE_* encoding @encoding. @cursor is in a
 * buffer that starts at @base and has the virtual address @address. Fails @cursor on other
 * encodings.
 */
static u64 read_encoded_pointer(struct cursor *cursor, u8 encoding, const u8 *base, u64 address)
{
	u64 field_address = address + (cursor->position - base),
	    value = read_encoded_value(cursor, encoding);

	if ((encoding & ~FORMAT_MASK) == DW_EH_PE_pcrel)
		return field_address + value;
	if (encoding & ~FORMAT_MASK)
		cursor_fail(cursor);
	return value;
}

u64 cie_read_address(const struct cie *cie, struct cursor *cursor)
{
	return read_encoded_pointer(cursor, cie->encoding, cie->section->data.d_buf,
				    cie->section->address);
}

/*
 * Reads the CIE or FDE at @section_offset into @entry. Returns false on failure. Sets @next_offset
 * to the offset of the following entry, or to UINT64_MAX if that is unknown.
 */
static bool read_entry(const struct frame_section *section, u64 section_offset,
		       Dwarf_Off *next_offset, Dwarf_CFI_Entry *entry)
{
	*next_offset = UINT64_MAX;
	return section_offset < section->data.d_size &&
	       !dwarf_next_cfi(elf_ident, (Elf_Data *)&section->data, section->is_eh,
			       section_offset, next_offset, entry);
}

/* Parses the augmentation of @entry into @cie. Returns false if it is invalid or unknown. */
static bool read_augmentation(struct cie *cie, const Dwarf_CIE *entry)
{
	const char *letter = entry->augmentation;
	struct cursor data;

	cie->has_augmentation = *letter == 'z';
	if (!cie->has_augmentation) {
		cie->is_signal = !strcmp(letter, "S");
		return !*letter || cie->is_signal;
	}
	if (!entry->augmentation_data)
		return false;
	data = (struct cursor){ .position = entry->augmentation_data,
				.end = cie->program.position };
	while (*++letter) {
		if (*letter == 'R')
			cie->encoding = cursor_read_fixed(&data, 1);
		else if (*letter == 'P')
			read_encoded_value(&data, cursor_read_fixed(&data, 1));
		else if (*letter == 'L')
			cursor_read_bytes(&data, 1);
		else if (*letter == 'S')
			cie->is_signal = true;
		else if (*letter != 'B' && *letter != 'G') /* arm64's signing key and stack tags */
			return false;
	}
	return !data.failed;
}

static bool read_cie(const struct frame_section *section, u64 section_offset, struct cie *cie)
{
	struct cursor cursor = cursor_create(section->data.d_buf, section->data.d_size);
	Dwarf_CFI_Entry entry;
	Dwarf_Off next_offset;
	u64 size;

	cursor_read_bytes(&cursor, section_offset);
	size = cursor_read_fixed(&cursor, 4);
	if (size == DWARF3_LENGTH_64_BIT)
		size = cursor_read_fixed(&cursor, 8);
	if (size > MAX_CIE_SIZE || !read_entry(section, section_offset, &next_offset, &entry) ||
	    !dwarf_cfi_cie_p(&entry) ||
	    entry.cie.initial_instructions > entry.cie.initial_instructions_end)
		return false;
	*cie = (struct cie){
		.section_offset = section_offset,
		.program.position = entry.cie.initial_instructions,
		.program.end = entry.cie.initial_instructions_end,
		.code_factor = entry.cie.code_alignment_factor,
		.data_factor = entry.cie.data_alignment_factor,
		.return_reg = entry.cie.return_address_register,
		.encoding = DW_EH_PE_absptr,
	};
	if (!read_augmentation(cie, &entry.cie))
		return false;
	cie->section = section;
	return true;
}

static bool read_fde(const struct frame_section *section, u64 section_offset,
		     Dwarf_Off *next_offset, struct fde *fde)
{
	struct cie *cie = &fde->cie;
	Dwarf_CFI_Entry entry;

	if (!read_entry(section, section_offset, next_offset, &entry) || dwarf_cfi_cie_p(&entry))
		return false;
	if ((cie->section != section || cie->section_offset != entry.fde.CIE_pointer) &&
	    !read_cie(section, entry.fde.CIE_pointer, cie))
		return false;
	fde->program = (struct cursor){ .position = entry.fde.start, .end = entry.fde.end };
	fde->address = cie_read_address(cie, &fde->program);
	fde->size = read_encoded_value(&fde->program, cie->encoding);
	if (cie->has_augmentation)
		cursor_read_bytes(&fde->program, cursor_read_uleb(&fde->program));
	return !fde->program.failed;
}

bool frame_section_read_fde(const struct frame_section *section, u64 section_offset,
			    struct fde *fde)
{
	Dwarf_Off next_offset;

	return read_fde(section, section_offset, &next_offset, fde);
}

static void index_fdes_by_scan(const struct frame_section *section, const struct elf_file *file,
			       struct offset_index *index, u64 value_base)
{
	struct fde fde = {};
	Dwarf_Off next_offset;
	u64 offset;

	/* Linkers leave the FDEs of discarded functions in .debug_frame, at address 0. */
	for (u64 section_offset = 0; section_offset < section->data.d_size;
	     section_offset = next_offset)
		if (read_fde(section, section_offset, &next_offset, &fde) && fde.address &&
		    fde.size && elf_file_get_offset(file, fde.address, PF_X, &offset))
			offset_index_add(index, offset, section_offset + value_base);
}

/*
 * Adds the FDEs listed in @table, the binary search table of .eh_frame_hdr, to @index. Each entry
 * is a code address and an FDE address, both relative to @table.address.
 */
static void index_fdes_by_table(const struct frame_section *section, const struct elf_file *file,
				struct offset_index *index, struct elf_span table)
{
	s32 table_entry[2];

	array_reserve(&index->keys, table.size / sizeof(table_entry));
	for (size_t table_offset = 0; table_offset < table.size;
	     table_offset += sizeof(table_entry)) {
		u64 section_offset, offset;

		memcpy(table_entry, (const u8 *)table.data + table_offset, sizeof(table_entry));
		section_offset = table.address + table_entry[1] - section->address;
		if (section_offset < section->data.d_size &&
		    elf_file_get_offset(file, table.address + table_entry[0], PF_X, &offset))
			offset_index_add(index, offset, section_offset);
	}
}

/*
 * Parses .eh_frame_hdr, and returns the address of .eh_frame, or 0. If there is a supported binary
 * search table, stores it in @table, with the base address of its entries as @table->address.
 */
static u64 read_eh_frame_hdr(const struct elf_file *file, struct elf_span *table)
{
	const GElf_Phdr *segment = elf_file_find_segment(file, PT_GNU_EH_FRAME);
	const u8 *encodings;
	struct cursor cursor;
	struct elf_span hdr;
	u64 address, count;

	if (!segment)
		return 0;
	hdr = elf_file_read(file, segment->p_vaddr, segment->p_filesz);
	cursor = cursor_create(hdr.data, hdr.size);
	if (cursor_read_fixed(&cursor, 1) != HDR_VERSION)
		return 0;
	encodings = cursor_read_bytes(&cursor, 3);
	if (!encodings)
		return 0;
	address = read_encoded_pointer(&cursor, encodings[0], hdr.data, hdr.address);
	if (cursor.failed)
		return 0;
	count = read_encoded_value(&cursor, encodings[1]);
	if (encodings[2] == HDR_TABLE_ENCODING && count <= cursor_get_remaining(&cursor) / 8)
		*table = (struct elf_span){ cursor.position, count * 8, hdr.address };
	return address;
}

static void copy_section(struct frame_section *section, struct elf_span span, bool is_eh)
{
	/* Pad the copy: libdw may read a pointer in a corrupt CIE before its bounds check. */
	section->data.d_buf = xmemdup(span.data, span.size, span.size + sizeof(u64));
	section->data.d_size = span.size;
	section->address = span.address;
	section->is_eh = is_eh;
}

void frame_section_init_eh(struct frame_section *section, const struct elf_file *file,
			   struct offset_index *index)
{
	struct elf_span span = elf_section_read(elf_file_find_section(file, ".eh_frame"));
	struct elf_span table = {};
	u64 address = read_eh_frame_hdr(file, &table);

	if (address && (!span.size || span.address != address))
		span = elf_file_read(file, address, ELF_MAX_SPAN_SIZE);
	copy_section(section, span, true);
	if (table.size)
		index_fdes_by_table(section, file, index, table);
	else
		index_fdes_by_scan(section, file, index, 0);
}

void frame_section_init_debug(struct frame_section *section, const struct elf_file *file,
			      struct offset_index *index, u64 value_base)
{
	copy_section(section, elf_section_read(elf_file_find_section(file, ".debug_frame")), false);
	index_fdes_by_scan(section, file, index, value_base);
}

void frame_section_deinit(struct frame_section *section)
{
	free(section->data.d_buf);
}
