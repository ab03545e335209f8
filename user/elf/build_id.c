// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads GNU build IDs from ELF notes, and finds a file's text segment and DWARF sections. */
#include "elf/build_id.h"

#include <stdio.h>

#include "base/cursor.h"

#define MAX_NOTES_SIZE 65536

struct build_id build_id_from_bytes(const void *bytes, size_t size)
{
	struct build_id id = { "" };

	for (size_t i = 0; i < size && size <= MAX_BUILD_ID_SIZE; i++)
		snprintf(id.text + 2 * i, 3, "%02x", ((const u8 *)bytes)[i]);
	return id;
}

static struct build_id find_build_id_note(struct cursor notes, size_t alignment)
{
	while (cursor_get_remaining(&notes)) {
		u64 name_size = cursor_read_fixed(&notes, 4), size = cursor_read_fixed(&notes, 4);
		u64 type = cursor_read_fixed(&notes, 4), header_size = sizeof(GElf_Nhdr);
		const char *name = cursor_read_bytes(
			&notes, roundup(header_size + name_size, alignment) - header_size);
		const void *descriptor = cursor_read_bytes(&notes, size);

		if (!notes.failed && type == NT_GNU_BUILD_ID && name_size == sizeof(ELF_NOTE_GNU) &&
		    !memcmp(name, ELF_NOTE_GNU, name_size))
			return build_id_from_bytes(descriptor, size);
		cursor_read_bytes(&notes, -size % alignment);
	}
	return (struct build_id){ "" };
}

struct build_id build_id_from_notes(const void *notes, size_t size)
{
	return find_build_id_note(cursor_create(notes, size), 4);
}

static struct build_id read_build_id_note(const struct elf_file *file, u64 offset, u64 size,
					  u64 alignment)
{
	const Elf_Data *data =
		elf_file_get_data(file, offset, MIN(size, MAX_NOTES_SIZE), ELF_T_BYTE);

	if (!data)
		return (struct build_id){ "" };
	return find_build_id_note(cursor_create(data->d_buf, data->d_size), alignment == 8 ? 8 : 4);
}

/*
 * Searches sections before segments: a kernel module has no segments, and those of a separate debug
 * file may be stale.
 */
struct build_id build_id_from_file(const struct elf_file *file)
{
	unsigned int sections_remaining = ELF_MAX_SEGMENTS;
	struct build_id id = { "" };
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while (!id.text[0] && sections_remaining && (section = elf_nextscn(file->elf, section)) &&
	       gelf_getshdr(section, &header)) {
		if (header.sh_type != SHT_NOTE)
			continue;
		id = read_build_id_note(file, header.sh_offset, header.sh_size,
					header.sh_addralign);
		sections_remaining--;
	}
	for (size_t i = 0; i < file->nr_segments && !id.text[0]; i++) {
		const GElf_Phdr *segment = &file->segments[i];

		if (segment->p_type == PT_NOTE)
			id = read_build_id_note(file, segment->p_offset, segment->p_filesz,
						segment->p_align);
	}
	return id;
}

GElf_Phdr elf_file_get_text_segment(const struct elf_file *file)
{
	GElf_Phdr text = {};

	for (size_t i = 0; i < file->nr_segments; i++) {
		const GElf_Phdr *load = &file->segments[i];

		if (load->p_type == PT_LOAD && load->p_flags & PF_X &&
		    load->p_filesz > text.p_filesz)
			text = *load;
	}
	return text;
}

Elf_Scn *elf_file_find_present_section(const struct elf_file *file, const char *name)
{
	Elf_Scn *section = elf_file_find_section(file, name);
	GElf_Shdr header;

	return gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS ? section : NULL;
}

bool elf_file_has_dwarf(const struct elf_file *file)
{
	return elf_file_find_present_section(file, ".debug_info") ||
	       elf_file_find_present_section(file, ".zdebug_info");
}
