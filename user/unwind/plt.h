/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The stubs in the procedure linkage tables of an ELF file, found by decoding them. */
#ifndef UNWIND_PLT_H
#define UNWIND_PLT_H

#include "arch/arch.h"
#include "base/array.h"
#include "unwind/row_sink.h"

struct plt {
	ARRAY(struct plt_stub) stubs;
};

/* Fills @plt with the stubs of @file. It stays empty if the architecture is unsupported. */
void plt_init(struct plt *plt, const struct elf_file *file);
void plt_deinit(struct plt *plt);

/* Adds _init and _fini of @file to @plt. Up to their last instruction, they unwind as stubs do. */
void plt_add_init_fini(struct plt *plt, const struct elf_file *file);

/*
 * Emits rows for @stub to @sink, and stores the last row's rule in @last_rule. Used where the
 * linker generated no CFI for the stub.
 */
void plt_stub_emit_rows(const struct plt_stub *stub, const struct row_sink *sink,
			struct kflame_rule *last_rule);

#endif
