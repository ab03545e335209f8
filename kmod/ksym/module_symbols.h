/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The symbol table and build ID of a module. The caller must prevent it from unloading. */
#ifndef KF_KSYM_MODULE_SYMBOLS_H
#define KF_KSYM_MODULE_SYMBOLS_H

#include "ksym/kernel_text.h"

/* The address range of a module's core text or __init text. */
struct kf_range {
	unsigned long start;
	unsigned long size;
};

/*
 * Find the function of @text that contains @address, and set the name and size in @symbol. Returns
 * its start address, or 0. Unlike kallsyms this honors symbol sizes, so stripped code is not
 * attributed to the preceding symbol.
 */
unsigned long kf_module_find_symbol(const struct mod_kallsyms *table, struct kf_range text,
				    unsigned long address, struct kf_symbol *symbol);

/*
 * Copy the symbols of @text into one allocation, and set @size to its size in bytes. Returns the
 * copy, which the caller frees with kvfree(), or NULL.
 */
struct mod_kallsyms *kf_module_copy_symbols(const struct mod_kallsyms *table, struct kf_range text,
					    size_t *size);

/* Copy the build ID of @module to @id. Returns its length in bytes, or 0 if there is none. */
size_t kf_module_get_build_id(const struct module *module, u8 id[BUILD_ID_SIZE_MAX]);

#endif
