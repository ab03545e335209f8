/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An ELF file that may contain the code, symbols or debug data of a profile's object. */
#ifndef DEBUGINFO_ELF_IMAGE_H
#define DEBUGINFO_ELF_IMAGE_H

#include "base/array.h"
#include "elf/build_id.h"

enum image_role {
	IMAGE_USER,
	IMAGE_KERNEL,
	IMAGE_MODULE,
};

struct image {
	char *path;
	int fd;
	u64 size; /* size in bytes of the file on disk, before any decompression */
	u64 mtime; /* modification time of the file on disk, in nanoseconds since 1970 */
	struct build_id build_id;
	struct elf_file file; /* mapped privately, so that it can be modified */
	/* A copy of @file whose segments map frame offsets to virtual addresses. */
	struct elf_file layout;
	ARRAY(void *) decompressed_sections; /* buffers from image_decompress_section() */
};

/*
 * Opens the ELF file @fd, whose path is @path, and decompresses it if needed. Takes ownership of
 * @fd, which may be -1, even on failure. Returns false unless it is a regular file with ELF
 * contents.
 */
bool image_init(struct image *image, int fd, const char *path);

/* Opens @path and calls image_init(). Returns false on failure. */
bool image_open(struct image *image, const char *path);
void image_deinit(struct image *image);

/*
 * Replaces the data of @section, which has SHF_COMPRESSED, with its decompressed contents. The
 * caller must have validated the decompressed size. Returns false on failure.
 */
bool image_decompress_section(struct image *image, Elf_Scn *section);

/* Returns whether @image contains code: false for a debug file, whose .text is SHT_NOBITS. */
bool image_has_code(const struct image *image);

/*
 * Initializes @image->layout for an object of kind @role. @text is the text segment of the sampled
 * file, and is used only for the separate debug file of an IMAGE_USER object.
 */
void image_init_layout(struct image *image, enum image_role role, const GElf_Phdr *text);

/* Converts the frame offset @offset to @address. Returns false if it is not in a code segment. */
bool image_get_address(const struct image *image, u64 offset, u64 *address);

/* Returns up to @size bytes of code at @address. */
struct elf_span image_read_code(const struct image *image, u64 address, u64 size);

/* A relocation in a section of a kernel module. */
struct relocation {
	u64 offset; /* offset in the relocated section */
	u32 type;
	s64 addend;
	const char *symbol; /* the symbol's name, or NULL */
	Elf_Scn *symbol_section; /* the symbol's section, or NULL if it is undefined */
	u64 target; /* the symbol's address, or 0 if it is undefined */
};

typedef void relocation_fn(void *context, const struct relocation *relocation);

/* Calls @callback for each relocation of @section. Does nothing unless @image is ET_REL. */
void image_visit_relocations(const struct image *image, Elf_Scn *section, relocation_fn *callback,
			     void *context);

/*
 * Returns the name of the variable at *@offset in a module's @section, and makes *@offset relative
 * to that variable. If there is none, returns the section's name, or NULL.
 */
const char *image_get_data_name(const struct image *image, Elf_Scn *section, s64 *offset);

/* Returns the executable section that contains @address and fills in @header, or returns NULL. */
Elf_Scn *image_find_section(const struct image *image, u64 address, GElf_Shdr *header);

#endif
