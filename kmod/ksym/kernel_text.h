/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Conversion of kernel addresses to frames, and of frames to symbols. The kernel image and each
 * load of a module have an ID, which is the same in all sessions.
 */
#ifndef KF_KSYM_KERNEL_TEXT_H
#define KF_KSYM_KERNEL_TEXT_H

#include <linux/kallsyms.h>
#include <linux/module.h>

#include "compat/buildid.h"

struct kf_symbol {
	char module[MODULE_NAME_LEN]; /* empty unless the symbol is in a module */
	u8 build_id[BUILD_ID_SIZE_MAX]; /* the module's build ID */
	u8 build_id_size;
	char name[KSYM_SYMBOL_LEN]; /* empty if unknown; @frame and @size are then invalid */
	u64 frame; /* frame of the symbol's first byte */
	u64 size; /* in bytes */
	bool enables_irqs; /* the code just before the queried frame enables interrupts */
};

/* Changes whenever module text is added or removed. See unwind/rule_cache.h. */
extern u64 kf_text_generation_tag;

/* Find the kernel image and start tracking modules. Returns 0 or a negative errno. */
int kf_text_init(void);
void kf_text_exit(void);

/* Return the frame of the kernel @address. Safe in samplers. See also dynamic_text.h. */
u64 kf_text_get_frame(unsigned long address);
/* Return whether @address is in a module whose name starts with @name_prefix. Safe in samplers. */
bool kf_text_is_in_module(unsigned long address, const char *name_prefix);

/* Return the address of the symbol that contains @address, or 0. Slow, but does not sleep. */
unsigned long kf_text_get_function_start(unsigned long address);
/*
 * Return whether @address is in a NAME.cold symbol, which runs in the stack frame of NAME. Slow,
 * but does not sleep.
 */
bool kf_text_is_split_part(unsigned long address);
/* Return the address of the symbol @name if it starts at most 64 KiB after @from, or else 0. */
unsigned long kf_text_find_symbol(unsigned long from, const char *name);

/* Fill in @symbol for the kernel @frame. May sleep. */
void kf_text_get_symbol(u64 frame, struct kf_symbol *symbol);

#endif
