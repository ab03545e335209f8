/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Accessors for the memory layout and the symbols of a module. */
#ifndef KF_COMPAT_MODULE_H
#define KF_COMPAT_MODULE_H

#include <linux/module.h>

#include "compat/have.h"

/*
 * Return the size of @mod's core text, or of its init text if @init, and set @start to its address.
 */
static inline unsigned long kf_module_get_text(const struct module *mod, bool init,
					       unsigned long *start)
{
#ifdef HAVE_MODULE_MEM /* 6.4 */
	const struct module_memory *text = &mod->mem[init ? MOD_INIT_TEXT : MOD_TEXT];

	*start = (unsigned long)text->base;
	return text->size;
#else
	const struct module_layout *layout = init ? &mod->init_layout : &mod->core_layout;

	*start = (unsigned long)layout->base;
	return layout->text_size;
#endif
}

/* Return the size of @mod's read-only data, and set @start to its address. */
static inline unsigned long kf_module_get_rodata(const struct module *mod, unsigned long *start)
{
#ifdef HAVE_MODULE_MEM
	*start = (unsigned long)mod->mem[MOD_RODATA].base;
	return mod->mem[MOD_RODATA].size;
#else
	*start = (unsigned long)mod->core_layout.base + mod->core_layout.text_size;
	return mod->core_layout.ro_size - mod->core_layout.text_size;
#endif
}

/* Return the symbol table of @mod. Requires RCU, except in a module notifier. */
static inline const struct mod_kallsyms *kf_module_get_kallsyms(const struct module *mod)
{
#ifdef CONFIG_KALLSYMS
	return rcu_dereference_raw(mod->kallsyms);
#else
	static const struct mod_kallsyms empty_table;

	return &empty_table;
#endif
}

#endif
