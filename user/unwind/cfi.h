/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The call frame information (CFI) of one ELF file, as unwind rules by file offset. A struct cfi is
 * immutable after cfi_open(), so threads may share it.
 */
#ifndef UNWIND_CFI_H
#define UNWIND_CFI_H

#include <libelf.h>

#include "base/base.h"
#include "uapi/kflame_unwind.h"

struct cfi;

/*
 * Indexes the unwind data of @elf, and keeps no reference to @elf. Never returns NULL: the result
 * has no rules if @elf is NULL, is for another architecture or has no unwind data.
 */
struct cfi *cfi_open(Elf *elf);
void cfi_destroy(struct cfi *cfi);

/* Stores the rule for the file offset @offset in @rule. Its kind is KFLAME_RULE_NONE if none. */
void cfi_find_rule(const struct cfi *cfi, u64 offset, struct kflame_rule *rule);

/*
 * Stores in @start the file offset of the function that contains @offset. Returns false if there is
 * no such function.
 */
bool cfi_find_function(const struct cfi *cfi, u64 offset, u64 *start);

/* Returns the size in bytes of the function that starts at the file offset @start, or 0. */
u64 cfi_get_function_size(const struct cfi *cfi, u64 start);

/*
 * Compiles all rules into an unwind table for the module. Returns a valid table of
 * kflame_table_get_size() bytes, which the caller frees.
 */
struct kflame_table *cfi_compile(const struct cfi *cfi);

#endif
