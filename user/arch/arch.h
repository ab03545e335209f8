/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Architecture-specific data and decoders, selected by e_machine. Every build has them for all
 * architectures, since a recording can come from another machine. See also arch/native.h.
 */
#ifndef ARCH_ARCH_H
#define ARCH_ARCH_H

#include "base/cursor.h"
#include "elf/elf_file.h"

#define PLT_MAX_PUSHES 2

struct disassembler_ops;

/* A PLT stub: a sequence of instructions that ends in a jump. */
struct plt_stub {
	u64 offset; /* file offset of the first instruction */
	u64 slot; /* the address of the GOT entry that it jumps through, or 0 */
	u8 size; /* in bytes */
	u8 nr_inherited_pushes; /* pushes by the stub that jumps to this one */
	u8 nr_pushes;
	u8 push_ends[PLT_MAX_PUSHES]; /* offset from the stub's start to the end of each push */
};

/* The architecture's R_* value for each relocation type that the tool interprets. */
struct relocation_types {
	u32 absolute_32;
	u32 absolute_64;
	u32 relative;
	u32 irelative;
	u32 jump_slot;
	u32 glob_dat;
};

struct arch_ops {
	u16 machine; /* the e_machine of 64-bit files */
	u16 compat_machine; /* the e_machine of 32-bit files, or EM_NONE if not disassembled */
	u32 compat_audit_arch; /* the AUDIT_ARCH_* value of 32-bit system calls */
	const char *min_kernel_release; /* the oldest kernel release that the module supports */
	bool has_nmi_clock; /* the module implements the nmi-clock event */
	struct relocation_types relocations;
	const struct disassembler_ops *disassembler;

	/*
	 * Decodes the PLT stub at the start of @code into @stub, which the caller has zeroed. Does
	 * not set @stub->offset. @stub->size stays 0 if there is no stub. Returns the number of
	 * bytes consumed, which is at least 1 unless @code is empty.
	 */
	size_t (*decode_plt_stub)(struct elf_span code, struct plt_stub *stub);

	/*
	 * Optional. Decodes @code, the .init or .fini section, into @stub, except for
	 * @stub->offset. Returns false if the code is not recognized.
	 */
	bool (*decode_init_fini)(struct elf_span code, struct plt_stub *stub);

	/*
	 * Returns whether the function at @offset in the file contents @image starts with a direct
	 * jump. If so, @target is the file offset of the destination.
	 */
	bool (*decode_entry_jump)(struct cursor image, u64 offset, u64 *target);

	/* Optional. Returns whether relocation @type is relative to the end of its instruction. */
	bool (*is_relative_to_next_instruction)(u32 type);
};

/* Returns the architecture whose machine or compat_machine is @machine, or NULL. */
const struct arch_ops *arch_find_by_machine(u16 machine);

/* Returns the architecture of @file, or NULL unless it is supported, 64-bit and little-endian. */
const struct arch_ops *arch_find_by_file(const struct elf_file *file);

/* Returns the architecture that the tool is compiled for. */
const struct arch_ops *arch_get_native(void);

#endif
