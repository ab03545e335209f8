// SPDX-License-Identifier: GPL-2.0-or-later
/* The address ranges of the kernel image and of modules, and symbol lookup in them. */
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include <uapi/kflame.h>

#include "arch.h"
#include "compat/module.h"
#include "generation_tag.h"
#include "ksym/dynamic_text.h"
#include "ksym/module_symbols.h"
#include "ksym/kernel_text.h"

/* Limits on the sampled texts that are retained after unloading, to symbolize their frames. */
#define MAX_UNLOADED_TEXTS 1024
#define MAX_SAVED_SYMBOL_BYTES SZ_16M

/* The core text or the __init text of one load of a module. */
struct module_text {
	struct list_head loaded_node;
	struct kf_range range;
	u64 start_frame; /* frame of the first byte */
	bool was_sampled;
	bool is_init;
	const struct module *module; /* NULL once the text is unloaded */
	struct mod_kallsyms *saved_symbols; /* copied when the text is unloaded */
	size_t saved_size; /* size of @saved_symbols in bytes */
	bool build_id_read;
	u8 build_id_size;
	u8 build_id[BUILD_ID_SIZE_MAX];
	struct list_head all_node;
	struct rcu_head rcu;
	char name[MODULE_NAME_LEN];
};

u64 kf_text_generation_tag __read_mostly;

static unsigned long image_start __ro_after_init;
static unsigned long image_size __ro_after_init;

/* The module notifier takes this lock, so a loaded text stays mapped while it is held. */
static DEFINE_MUTEX(text_lock);
static LIST_HEAD(loaded_texts); /* read under RCU */
static LIST_HEAD(all_texts); /* the most recently unloaded are at the tail */
static unsigned int nr_unloaded;
static size_t saved_symbol_bytes;
static u32 next_id = KFLAME_FIRST_ID;

u64 kf_text_get_frame(unsigned long address)
{
	struct module_text *text;

	if (likely(address - image_start < image_size))
		return KFLAME_FRAME_KERNEL |
		       kflame_encode_frame(KFLAME_ID_KERNEL, address - image_start);
	list_for_each_entry_rcu(text, &loaded_texts, loaded_node) {
		if (address - text->range.start >= text->range.size)
			continue;
		if (!READ_ONCE(text->was_sampled))
			WRITE_ONCE(text->was_sampled, true);
		return text->start_frame + address - text->range.start;
	}
	return kf_dynamic_text_get_frame(address);
}

bool kf_text_is_in_module(unsigned long address, const char *name_prefix)
{
	struct module_text *text;

	list_for_each_entry_rcu(text, &loaded_texts, loaded_node) {
		if (address - text->range.start < text->range.size)
			return str_has_prefix(text->name, name_prefix);
	}
	return false;
}

static struct module_text *find_loaded_text(const struct module *module, bool is_init)
{
	struct module_text *text;

	list_for_each_entry(text, &loaded_texts, loaded_node) {
		if (text->module == module && text->is_init == is_init)
			return text;
	}
	return NULL;
}

/* Start tracking a text of @module. If memory or IDs run out, its frames get no symbols. */
static void add_text(const struct module *module, bool is_init, gfp_t gfp)
{
	unsigned long start, size = kf_module_get_text(module, is_init, &start);
	struct module_text *text;

	if (!size || next_id > KFLAME_MAX_ID || find_loaded_text(module, is_init))
		return;
	text = kmalloc(sizeof(*text), gfp | __GFP_NOWARN);
	if (!text)
		return;
	*text = (struct module_text){
		.range = { start, size },
		.start_frame = KFLAME_FRAME_KERNEL |
			       kflame_encode_frame(next_id++, is_init ? KFLAME_INIT_OFFSET : 0),
		.is_init = is_init,
		.module = module,
	};
	strscpy(text->name, module->name, sizeof(text->name));
	list_add(&text->all_node, &all_texts);
	list_add_rcu(&text->loaded_node, &loaded_texts);
}

static void read_build_id(struct module_text *text)
{
	if (!text->build_id_read)
		text->build_id_size = kf_module_get_build_id(text->module, text->build_id);
	text->build_id_read = true;
}

static void free_text(struct module_text *text)
{
	nr_unloaded--;
	saved_symbol_bytes -= text->saved_size;
	list_del(&text->all_node);
	kvfree(text->saved_symbols);
	kfree_rcu(text, rcu);
}

/*
 * Mark a text of @module as unloaded, and save its symbols if it was sampled. Its code has returned
 * for the last time, so no further sample can hit it.
 */
static void remove_text(const struct module *module, bool is_init)
{
	struct module_text *text = find_loaded_text(module, is_init), *old, *next;

	if (!text)
		return;
	list_del_rcu(&text->loaded_node);
	nr_unloaded++;
	if (!READ_ONCE(text->was_sampled)) {
		free_text(text);
		return;
	}
	read_build_id(text);
	text->saved_symbols = kf_module_copy_symbols(kf_module_get_kallsyms(module), text->range,
						     &text->saved_size);
	text->module = NULL;
	saved_symbol_bytes += text->saved_size;
	list_move_tail(&text->all_node, &all_texts);
	list_for_each_entry_safe(old, next, &all_texts, all_node) {
		if (nr_unloaded <= MAX_UNLOADED_TEXTS &&
		    saved_symbol_bytes <= MAX_SAVED_SYMBOL_BYTES)
			break;
		if (!old->module)
			free_text(old);
	}
}

static int on_module_event(struct notifier_block *block, unsigned long state, void *module)
{
	mutex_lock(&text_lock);
	if (state == MODULE_STATE_GOING)
		remove_text(module, false);
	else
		add_text(module, false, GFP_KERNEL);
	if (state == MODULE_STATE_COMING)
		add_text(module, true, GFP_KERNEL);
	else
		remove_text(module, true);
	/* A reader that sees the new tag sees the new list. Pairs with kf_kernel_walk(). */
	smp_store_release(&kf_text_generation_tag, kf_alloc_generation_tag());
	mutex_unlock(&text_lock);
	return NOTIFY_OK;
}

static struct notifier_block module_notifier = { .notifier_call = on_module_event };

/*
 * Return whether the list entry @module is a module. The list head is not one and is not exported,
 * but every module holds a pointer to itself.
 */
static bool __init is_module(const struct module *module)
{
	const struct module *self;

	return !copy_from_kernel_nofault(&self, &module->mkobj.mod, sizeof(self)) && self == module;
}

static void __init add_loaded_modules(void)
{
	struct module *module;

	mutex_lock(&text_lock);
	add_text(THIS_MODULE, false, GFP_KERNEL);
	rcu_read_lock();
	list_for_each_entry_rcu(module, &THIS_MODULE->list, list) {
		if (is_module(module) && module_is_live(module) &&
		    module->state != MODULE_STATE_UNFORMED)
			add_text(module, false, GFP_ATOMIC);
	}
	rcu_read_unlock();
	mutex_unlock(&text_lock);
}

/*
 * Look up @address by parsing sprint_symbol()'s "name+0xOFFSET/0xSIZE [module]" into @symbol and
 * @offset. Returns false for an unknown address, which is printed as a number.
 */
static bool lookup_symbol(unsigned long address, struct kf_symbol *symbol, u64 *offset)
{
	char *suffix, *module;

	sprint_symbol(symbol->name, address);
	suffix = strrchr(symbol->name, '+');
	if (!suffix || sscanf(suffix, "+%llx/%llx", offset, &symbol->size) != 2) {
		symbol->name[0] = '\0';
		return false;
	}
	module = strchr(suffix, '[');
	if (module) {
		*strchrnul(module, ']') = '\0';
		strscpy(symbol->module, module + 1, sizeof(symbol->module));
	}
	*suffix = '\0';
	return true;
}

noinline unsigned long kf_text_get_function_start(unsigned long address)
{
	struct kf_symbol symbol;
	u64 offset;

	return lookup_symbol(address, &symbol, &offset) ? address - offset : 0;
}

noinline bool kf_text_is_split_part(unsigned long address)
{
	struct kf_symbol symbol;
	u64 offset;

	return lookup_symbol(address, &symbol, &offset) && strstr(symbol.name, ".cold");
}

unsigned long __init kf_text_find_symbol(unsigned long from, const char *name)
{
	unsigned long address = from;
	struct kf_symbol symbol;
	u64 offset;

	while (address - from < SZ_64K && lookup_symbol(address, &symbol, &offset) &&
	       symbol.size > offset) {
		if (!strcmp(symbol.name, name))
			return address - offset;
		address += symbol.size - offset;
	}
	return 0;
}

/*
 * Return whether @address is in the kernel image. @symbol is scratch space.
 *
 * BPF programs, trampolines and dispatchers have no module either. Their names start with "bpf_",
 * as do some in the image, but only in the image do other symbols directly precede those.
 */
static bool __init is_in_image(unsigned long address, struct kf_symbol *symbol)
{
	u64 offset;

	for (;; address -= offset + 1) {
		symbol->module[0] = '\0';
		if (!lookup_symbol(address, symbol, &offset) || symbol->module[0])
			return false;
		if (!str_has_prefix(symbol->name, "bpf_"))
			return true;
	}
}

/*
 * Bisect between an address @inside the kernel image and one @outside it. Returns the address in
 * the image that is nearest to @outside. The image's bounds are not exported.
 */
static unsigned long __init find_image_boundary(unsigned long inside, unsigned long outside,
						struct kf_symbol *symbol)
{
	while (abs((long)(outside - inside)) > 1) {
		unsigned long middle = inside + (long)(outside - inside) / 2;

		if (is_in_image(middle, symbol))
			inside = middle;
		else
			outside = middle;
	}
	return inside;
}

static int __init find_image_range(void)
{
	struct kf_symbol *symbol = kmalloc(sizeof(*symbol), GFP_KERNEL);
	unsigned long inside = (unsigned long)sprint_symbol;

	if (!symbol)
		return -ENOMEM;
	image_start = find_image_boundary(inside, inside - SZ_512M, symbol);
	image_size = find_image_boundary(inside, inside + SZ_512M, symbol) + 1 - image_start;
	kfree(symbol);
	return 0;
}

static void get_image_symbol(u64 frame, struct kf_symbol *symbol)
{
	u64 offset = kflame_get_frame_offset(frame);

	if (offset >= image_size)
		return;
	symbol->enables_irqs = kf_kernel_enables_irqs(image_start + offset);
	if (lookup_symbol(image_start + offset, symbol, &offset))
		symbol->frame = frame - offset;
}

static void get_module_symbol(struct module_text *text, u64 frame, struct kf_symbol *symbol)
{
	unsigned long address = text->range.start + frame - text->start_frame, start = 0;
	const struct mod_kallsyms *table;

	read_build_id(text);
	strscpy(symbol->module, text->name, sizeof(symbol->module));
	memcpy(symbol->build_id, text->build_id, sizeof(symbol->build_id));
	symbol->build_id_size = text->build_id_size;
	symbol->enables_irqs = text->module && kf_kernel_enables_irqs(address);
	rcu_read_lock();
	table = text->module ? kf_module_get_kallsyms(text->module) : text->saved_symbols;
	if (table)
		start = kf_module_find_symbol(table, text->range, address, symbol);
	rcu_read_unlock();
	symbol->frame = text->start_frame + start - text->range.start;
}

void kf_text_get_symbol(u64 frame, struct kf_symbol *symbol)
{
	struct module_text *text;

	memset(symbol, 0, sizeof(*symbol));
	if (frame & KFLAME_FRAME_ADDRESS) {
		kf_dynamic_text_get_symbol(frame, symbol);
		return;
	}
	if (kflame_get_frame_id(frame) == KFLAME_ID_KERNEL) {
		get_image_symbol(frame, symbol);
		return;
	}
	mutex_lock(&text_lock);
	list_for_each_entry(text, &all_texts, all_node) {
		if (frame - text->start_frame < text->range.size)
			get_module_symbol(text, frame, symbol);
	}
	mutex_unlock(&text_lock);
}

int __init kf_text_init(void)
{
	int err;

	kf_text_generation_tag = kf_alloc_generation_tag();
	err = find_image_range() ?: register_module_notifier(&module_notifier);
	if (!err)
		add_loaded_modules();
	return err;
}

void kf_text_exit(void)
{
	struct module_text *text, *next;

	unregister_module_notifier(&module_notifier);
	list_for_each_entry_safe(text, next, &all_texts, all_node) {
		kvfree(text->saved_symbols);
		kfree(text);
	}
}
