/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Parses the common information entries (CIEs) and frame description entries (FDEs) of .eh_frame
 * and .debug_frame.
 */
#ifndef UNWIND_FDE_H
#define UNWIND_FDE_H

#include "base/cursor.h"
#include "elf/elf_file.h"
#include "base/offset_index.h"

/* A copy of .eh_frame or .debug_frame. A zeroed struct has no entries. */
struct frame_section {
	Elf_Data data;
	u64 address; /* virtual address of the section */
	bool is_eh; /* the format is that of .eh_frame */
};

struct cie {
	const struct frame_section *section; /* NULL until the CIE is read successfully */
	u64 section_offset;
	struct cursor program; /* the initial instructions */
	u64 code_factor;
	s64 data_factor;
	u64 return_reg;
	u8 encoding; /* DW_EH_PE_* encoding of the addresses in FDEs */
	bool has_augmentation; /* FDEs contain augmentation data */
	bool is_signal;
};

/*
 * A parsed FDE. It must be zeroed before its first use. @cie also serves as a cache: reading
 * another FDE with the same CIE into this struct does not parse the CIE again.
 */
struct fde {
	struct cie cie;
	struct cursor program; /* the call frame instructions */
	u64 address; /* virtual address of the code */
	u64 size; /* size of the code in bytes */
};

/*
 * Copies the .eh_frame of @file into @section. Adds an entry to @index for each FDE, which maps the
 * file offset of its code to the FDE's offset in the section.
 */
void frame_section_init_eh(struct frame_section *section, const struct elf_file *file,
			   struct offset_index *index);

/*
 * Copies the .debug_frame of @file into @section. Adds an entry to @index for each FDE, which maps
 * the file offset of its code to @value_base plus the FDE's offset in the section.
 */
void frame_section_init_debug(struct frame_section *section, const struct elf_file *file,
			      struct offset_index *index, u64 value_base);
void frame_section_deinit(struct frame_section *section);

/* Parses the FDE at @section_offset into @fde. Returns false if there is no valid FDE there. */
bool frame_section_read_fde(const struct frame_section *section, u64 section_offset,
			    struct fde *fde);

/* Reads a code address at @cursor, in an entry that belongs to @cie. Fails @cursor on error. */
u64 cie_read_address(const struct cie *cie, struct cursor *cursor);

#endif
