// SPDX-License-Identifier: GPL-2.0-or-later
/* Looks up and reads ELF segments, sections and dynamic tags with libelf, within size limits. */
#include "elf/elf_file.h"

#define MAX_DYNAMIC_SIZE 65536
#define MAX_COMPRESSION_RATIO 64 /* keeps memory use proportional to the file size */

bool elf_file_init(struct elf_file *file, Elf *elf)
{
	*file = (struct elf_file){ .elf = elf };
	if (!gelf_getehdr(elf, &file->header))
		return false;
	while (file->nr_segments < ELF_MAX_SEGMENTS &&
	       gelf_getphdr(elf, (int)file->nr_segments, &file->segments[file->nr_segments]))
		file->nr_segments++;
	if (elf_getshdrstrndx(elf, &file->shstrtab_index))
		file->shstrtab_index = SHN_UNDEF;
	return true;
}

bool elf_file_matches_machine(const struct elf_file *file, u32 machine)
{
	return file->header.e_machine == machine && file->header.e_ident[EI_CLASS] == ELFCLASS64 &&
	       file->header.e_ident[EI_DATA] == ELFDATA2LSB;
}

const GElf_Phdr *elf_file_find_segment(const struct elf_file *file, u32 type)
{
	for (size_t i = 0; i < file->nr_segments; i++)
		if (file->segments[i].p_type == type)
			return &file->segments[i];
	return NULL;
}

Elf_Data *elf_file_get_data(const struct elf_file *file, u64 offset, u64 size, Elf_Type type)
{
	if (!size || size > ELF_MAX_SPAN_SIZE || offset > INT64_MAX)
		return NULL;
	return elf_getdata_rawchunk(file->elf, (int64_t)offset, size, type);
}

static struct elf_span make_span(const Elf_Data *data, u64 address)
{
	if (!data || !data->d_buf)
		return (struct elf_span){ .data = "" };
	return (struct elf_span){ data->d_buf, data->d_size, address };
}

struct elf_span elf_file_read(const struct elf_file *file, u64 address, u64 size)
{
	const GElf_Phdr *load = elf_file_find_load_segment(file, address, 0);
	u64 segment_offset;

	if (!load)
		return make_span(NULL, 0);
	segment_offset = address - load->p_vaddr;
	size = MIN(size, load->p_filesz - segment_offset);
	return make_span(elf_file_get_data(file, load->p_offset + segment_offset, size, ELF_T_BYTE),
			 address);
}

/*
 * Reads the header of @section into @header. Returns whether the section's size, both stored and
 * decompressed, is within the limits.
 */
static bool is_section_size_valid(Elf_Scn *section, GElf_Shdr *header)
{
	GElf_Chdr compression_header;

	if (!gelf_getshdr(section, header) || header->sh_size > ELF_MAX_SPAN_SIZE)
		return false;
	return !(header->sh_flags & SHF_COMPRESSED) ||
	       (gelf_getchdr(section, &compression_header) &&
		compression_header.ch_size <=
			MIN(header->sh_size * MAX_COMPRESSION_RATIO, ELF_MAX_SPAN_SIZE));
}

Elf_Scn *elf_file_find_section(const struct elf_file *file, const char *name)
{
	struct elf_span names = elf_section_read(elf_getscn(file->elf, file->shstrtab_index));
	size_t size = strlen(name) + 1;
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = elf_nextscn(file->elf, section)) && gelf_getshdr(section, &header))
		if (header.sh_name + size <= names.size &&
		    !memcmp((const char *)names.data + header.sh_name, name, size))
			return section;
	return NULL;
}

Elf_Scn *elf_file_find_section_by_type(const struct elf_file *file, u32 type)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = elf_nextscn(file->elf, section)) && gelf_getshdr(section, &header))
		if (header.sh_type == type)
			return section;
	return NULL;
}

struct elf_span elf_section_read(Elf_Scn *section)
{
	GElf_Shdr header;

	if (!is_section_size_valid(section, &header) ||
	    ((header.sh_flags & SHF_COMPRESSED) && elf_compress(section, 0, 0) < 0))
		return make_span(NULL, 0);
	return make_span(elf_getdata(section, NULL), header.sh_addr);
}

u64 elf_file_get_dynamic_value(const struct elf_file *file, s64 tag)
{
	const GElf_Phdr *segment = elf_file_find_segment(file, PT_DYNAMIC);
	Elf_Data *data;
	GElf_Dyn entry;

	if (!segment)
		return 0;
	data = elf_file_get_data(file, segment->p_offset, MIN(segment->p_filesz, MAX_DYNAMIC_SIZE),
				 ELF_T_DYN);
	for (int i = 0; gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++)
		if (entry.d_tag == tag)
			return entry.d_un.d_val;
	return 0;
}
