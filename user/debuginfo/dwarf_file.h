/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The DWARF of an image, prepared for line lookups: decompressed, relocated, and linked to its dwz
 * supplementary file (.gnu_debugaltlink).
 */
#ifndef DEBUGINFO_DWARF_FILE_H
#define DEBUGINFO_DWARF_FILE_H

#include <elfutils/libdw.h>

#include "debuginfo/file_search.h"

struct dwarf_file {
	Dwarf *dwarf;
	Dwarf *alt_dwarf; /* the DWARF of the supplementary file, or NULL */
	struct elf_span line_section; /* .debug_line, decompressed and relocated */
	struct image alt_image; /* the supplementary file */
	char *missing_alt_path; /* path of the supplementary file if it was not found, or NULL */
	void *map; /* the unmodified part of the image's mapping, or NULL */
	size_t map_size;
};

/*
 * Opens the DWARF of @image, which it borrows and modifies. Uses @search to find any supplementary
 * file. Returns 0, or -1 with an error. Call dwarf_file_deinit() even on failure.
 */
int dwarf_file_init(struct dwarf_file *dwarf_file, struct image *image,
		    const struct file_search *search);
void dwarf_file_deinit(struct dwarf_file *dwarf_file);

/* Releases the resident pages of @dwarf_file->map, to bound the RSS while reading a large file. */
void dwarf_file_release_pages(const struct dwarf_file *dwarf_file);

#endif
