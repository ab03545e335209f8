/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Bounds-checked access to an ELF file that may be corrupt. Data that is absent, unreadable or
 * larger than ELF_MAX_SPAN_SIZE is returned as a span of size 0. The Elf handle owns the data of
 * each span, which is valid until elf_end().
 */
#ifndef ELF_ELF_FILE_H
#define ELF_ELF_FILE_H

#include <gelf.h>

#include "base/base.h"

#define ELF_MAX_SEGMENTS 64
#define ELF_MAX_SPAN_SIZE (1ULL << 30)

/* A range of bytes read from an ELF file. */
struct elf_span {
	const void *data; /* never NULL; may be unaligned */
	size_t size;
	u64 address; /* virtual address of the first byte */
};

struct elf_file {
	Elf *elf;
	GElf_Ehdr header;
	GElf_Phdr segments[ELF_MAX_SEGMENTS];
	size_t nr_segments;
	size_t shstrtab_index; /* section index of the section name table, or SHN_UNDEF */
};

/*
 * Reads the ELF header and program headers of @elf into @file, which borrows @elf and needs no
 * cleanup. Returns false if @elf is NULL or not an ELF file.
 */
bool elf_file_init(struct elf_file *file, Elf *elf);

/* Returns whether @file is a 64-bit little-endian file whose e_machine is @machine. */
bool elf_file_matches_machine(const struct elf_file *file, u32 machine);

/* Returns the first segment whose p_type is @type, or NULL. */
const GElf_Phdr *elf_file_find_segment(const struct elf_file *file, u32 type);

/* Returns the PT_LOAD segment that maps @address from the file and has all of @flags, or NULL. */
static inline const GElf_Phdr *elf_file_find_load_segment(const struct elf_file *file, u64 address,
							  u32 flags)
{
	for (const GElf_Phdr *load = file->segments; load < file->segments + file->nr_segments;
	     load++)
		if (address - load->p_vaddr < load->p_filesz && load->p_type == PT_LOAD &&
		    (load->p_flags & flags) == flags)
			return load;
	return NULL;
}

/*
 * Converts the virtual address @address to the file offset @offset. Returns false unless a PT_LOAD
 * segment with all of the PF_* bits in @flags maps it from the file.
 */
static inline bool elf_file_get_offset(const struct elf_file *file, u64 address, u32 flags,
				       u64 *offset)
{
	const GElf_Phdr *load = elf_file_find_load_segment(file, address, flags);

	if (load)
		*offset = address - load->p_vaddr + load->p_offset;
	return load;
}

/* Reads @size bytes at file offset @offset as @type, for gelf_get*(). Returns NULL on failure. */
Elf_Data *elf_file_get_data(const struct elf_file *file, u64 offset, u64 size, Elf_Type type);

/* Reads up to @size bytes at the virtual address @address, stopping at the end of its segment. */
struct elf_span elf_file_read(const struct elf_file *file, u64 address, u64 size);

/* Returns the first section named @name, or NULL. */
Elf_Scn *elf_file_find_section(const struct elf_file *file, const char *name);

/* Returns the first section whose sh_type is @type, or NULL. */
Elf_Scn *elf_file_find_section_by_type(const struct elf_file *file, u32 type);

/* Returns the contents of @section, decompressed if it has SHF_COMPRESSED. @section may be NULL. */
struct elf_span elf_section_read(Elf_Scn *section);

/* Returns the value of the DT_* entry @tag in the dynamic segment, or 0 if it is absent. */
u64 elf_file_get_dynamic_value(const struct elf_file *file, s64 tag);

#endif
