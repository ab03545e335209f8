/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The build ID of an ELF file, and the attributes needed to match it with a separate debug file. */
#ifndef ELF_BUILD_ID_H
#define ELF_BUILD_ID_H

#include "elf/elf_file.h"

#define MAX_BUILD_ID_SIZE 64 /* bytes */

/* A build ID as a hexadecimal string, which is empty if there is none. */
struct build_id {
	char text[2 * MAX_BUILD_ID_SIZE + 1];
};

/* Formats the @size bytes at @bytes. The result is empty if @size exceeds MAX_BUILD_ID_SIZE. */
struct build_id build_id_from_bytes(const void *bytes, size_t size);

/* Returns the build ID in the 4-byte-aligned ELF notes at @notes, or an empty one. */
struct build_id build_id_from_notes(const void *notes, size_t size);

/* Returns the build ID of @file, or an empty one. */
struct build_id build_id_from_file(const struct elf_file *file);

/* Returns the largest executable PT_LOAD segment of @file, or a zeroed header if there is none. */
GElf_Phdr elf_file_get_text_segment(const struct elf_file *file);

/* Returns the section @name, or NULL if it is absent or has no contents (SHT_NOBITS). */
Elf_Scn *elf_file_find_present_section(const struct elf_file *file, const char *name);

/* Returns whether @file has a .debug_info or .zdebug_info section with contents. */
bool elf_file_has_dwarf(const struct elf_file *file);

#endif
