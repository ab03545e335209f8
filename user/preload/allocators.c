// SPDX-License-Identifier: GPL-2.0-or-later
/* Selects the functions of an ELF object to hook, and determines whether all frees are hooked. */
#include "preload/allocators.h"

#include "preload/functions.h"
#include "preload/symbols.h"

#define MAX_HOOKS 1024
#define MAX_INSTRUCTION_SIZE 8 /* upper bound on the bytes of a direct call */

struct allocator {
	const struct link_map *object;
	struct hook *hooks;
	size_t count;
	bool has_malloc;
	bool misses_frees;
};

static struct hook all_hooks[MAX_HOOKS];
static size_t total_hook_count;

static bool may_define_allocator(const struct link_map *object)
{
	static const char names[][16] = { "malloc", "je_malloc", "_rjem_malloc", "tc_malloc",
					  "mi_malloc" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (defines_symbol(object, names[i]))
			return true;
	/* The operator new of a C++ runtime calls malloc(). */
	return (defines_symbol(object, "_Znwm") || defines_symbol(object, "_Znam")) &&
	       !skip_prefix(get_file_name(object->l_name), "libstdc++.so") &&
	       !skip_prefix(get_file_name(object->l_name), "libc++");
}

/*
 * Returns whether callers must assume that the allocator in @object clobbers all caller-saved
 * registers. In these libraries, every allocator function can reach code that follows only the ABI.
 */
static bool clobbers_all_registers(const struct link_map *object)
{
	static const char names[][16] = { "libc.so", "ld-musl-", "libjemalloc", "libtcmalloc",
					  "libmimalloc" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (skip_prefix(get_file_name(object->l_name), names[i]))
			return true;
	return false;
}

static struct hook *find_hook(const struct allocator *allocator, const u8 *code)
{
	for (size_t i = 0; i < allocator->count; i++)
		if (allocator->hooks[i].code == code)
			return &allocator->hooks[i];
	return NULL;
}

static void add_hook(struct allocator *allocator, const Elf64_Sym *symbol,
		     const struct function_type *type)
{
	const struct link_map *object = allocator->object;
	u8 *code = (u8 *)(object->l_addr + symbol->st_value);

	allocator->has_malloc |= is_malloc(type);
	if (find_hook(allocator, code))
		return;
	if (allocator->count == MIN(MAX_OBJECT_HOOKS, MAX_HOOKS - total_hook_count)) {
		report_status(KFLAME_HEAP_UNSUPPORTED_CODE, object->l_name, type->name);
		allocator->misses_frees = true;
		return;
	}
	allocator->hooks[allocator->count++] = (struct hook){
		.type = type,
		.path = object->l_name,
		.code = code,
		.code_size = symbol->st_size,
		.saves_registers = !clobbers_all_registers(object),
	};
}

static void add_hooks(struct allocator *allocator, const struct symbol_table *table)
{
	for (const Elf64_Sym *symbol = table->symbols; symbol < table->symbols + table->count;
	     symbol++) {
		const struct function_type *type;

		if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_shndx == SHN_UNDEF ||
		    symbol->st_name >= table->strings_size)
			continue;
		type = find_function_type(table->strings + symbol->st_name);
		if (type)
			add_hook(allocator, symbol, type);
	}
}

/*
 * Removes all hooks but those of C++ operators. In an object without malloc(), a function with a
 * name such as free() belongs to no allocator.
 */
static void keep_only_operators(struct allocator *allocator)
{
	size_t count = 0;

	for (size_t i = 0; i < allocator->count; i++) {
		allocator->hooks[i].may_forward = true;
		if (is_cxx_operator(allocator->hooks[i].type))
			allocator->hooks[count++] = allocator->hooks[i];
	}
	allocator->count = count;
}

/* Returns whether the executable @file directly calls a hooked function of @kind, or has none. */
static bool has_direct_call(const struct allocator *allocator, const struct mapped_file *file,
			    enum function_kind kind)
{
	const u8 *low = (u8 *)UINTPTR_MAX, *high = NULL;

	for (size_t i = 0; i < allocator->count; i++) {
		if (allocator->hooks[i].type->kind == kind) {
			low = MIN(low, (const u8 *)allocator->hooks[i].code);
			high = MAX(high, (const u8 *)allocator->hooks[i].code);
		}
	}
	if (!high)
		return true;
	for (const Elf64_Phdr *segment = NULL;
	     (segment = get_next_segment(file, segment, PF_R | PF_X));) {
		const u8 *code = (u8 *)(allocator->object->l_addr + segment->p_vaddr);

		for (size_t offset = 0; offset + MAX_INSTRUCTION_SIZE <= segment->p_filesz;
		     offset++) {
			const u8 *target = get_call_target(code + offset);
			const struct hook *hook = target >= low && target <= high ?
							  find_hook(allocator, target) :
							  NULL;

			if (hook && hook->type->kind == kind)
				return true;
		}
	}
	return false;
}

/* Returns the name of an allocator whose messages are in the read-only data of @file, or NULL. */
static const char *find_allocator_strings(const struct link_map *object,
					  const struct mapped_file *file)
{
	static const struct {
		char text[16];
		char name[12];
	} markers[] = { { "<jemalloc>: ", "jemalloc" },
			{ "mimalloc: ", "mimalloc" },
			{ "tcmalloc: ", "tcmalloc" } };
	/* Without -z separate-code, read-only data is in the code segment. */
	u32 flags = get_next_segment(file, NULL, PF_R) ? PF_R : PF_R | PF_X;

	/* All three allocators import madvise(), so most programs need no search. */
	if (!has_dynamic_string(object, "madvise"))
		return NULL;
	for (const Elf64_Phdr *segment = NULL;
	     (segment = get_next_segment(file, segment, flags));) {
		const char *data = (char *)(object->l_addr + segment->p_vaddr);

		for (size_t offset = 0; offset + sizeof(markers->text) <= segment->p_filesz;
		     offset++) {
			/* Each marker has this character at this index. */
			if (data[offset + 5] != 'l')
				continue;
			for (size_t i = 0; i < ARRAY_SIZE(markers); i++)
				if (skip_prefix(data + offset, markers[i].text))
					return markers[i].name;
		}
	}
	return NULL;
}

/*
 * Adds hooks from the executable's .symtab, and reports allocator calls that hooks cannot
 * intercept. An executable exports only some of its functions, and may have inlined them into their
 * callers.
 */
static void inspect_executable(struct allocator *allocator)
{
	struct symbol_table table;
	struct mapped_file file;
	bool has_symtab, misses_allocations;

	map_executable(allocator->object, &file);
	has_symtab = get_static_symbols(&file, &table);
	if (has_symtab)
		add_hooks(allocator, &table);
	if (!allocator->has_malloc)
		keep_only_operators(allocator);
	if (!allocator->has_malloc && !has_symtab && file.data) {
		const char *name = find_allocator_strings(allocator->object, &file);

		if (name)
			report_status(KFLAME_HEAP_NO_SYMBOLS, "", name);
	}
	if (allocator->has_malloc && !has_symtab) {
		report_status(KFLAME_HEAP_STRIPPED, "", "malloc");
		allocator->misses_frees = true;
	} else if (file.data) {
		misses_allocations = allocator->has_malloc &&
				     !has_direct_call(allocator, &file, FUNCTION_ALLOCATE);
		allocator->misses_frees |=
			misses_allocations || !has_direct_call(allocator, &file, FUNCTION_FREE);
		if (allocator->has_malloc && allocator->misses_frees)
			report_status(KFLAME_HEAP_INLINED, "",
				      misses_allocations ? "malloc" : "free");
	}
	unmap_file(&file);
}

static void report_failed_hooks(struct allocator *allocator)
{
	for (const struct hook *hook = allocator->hooks; hook < allocator->hooks + allocator->count;
	     hook++) {
		u8 kind = hook->type->kind;

		if (hook->original || kind >= FUNCTION_FORK)
			continue;
		allocator->misses_frees |= kind >= FUNCTION_REALLOCATE;
		if (allocator->has_malloc)
			report_status(KFLAME_HEAP_UNSUPPORTED_CODE, hook->path, hook->type->name);
	}
}

void hook_allocator(const struct link_map *object, bool is_executable)
{
	struct allocator allocator = { object, all_hooks + total_hook_count };
	bool exports_allocator = may_define_allocator(object);
	union kflame_heap_config config;
	struct symbol_table table;

	if (!exports_allocator && !is_executable)
		return;
	config = get_config();
	if (!config.value)
		return;
	if (config.sandboxed) {
		if (exports_allocator)
			report_status(KFLAME_HEAP_SANDBOXED, object->l_name, "malloc");
		return;
	}
	if (exports_allocator) {
		get_dynamic_symbols(object, &table);
		add_hooks(&allocator, &table);
	}
	if (is_executable)
		inspect_executable(&allocator);
	else if (!allocator.has_malloc)
		keep_only_operators(&allocator);
	if (!allocator.count)
		return;
	if (!install_hooks(allocator.hooks, allocator.count, 1UL << config.page_shift)) {
		report_status(KFLAME_HEAP_PROTECTED_CODE, object->l_name, "malloc");
		return;
	}
	total_hook_count += allocator.count;
	report_failed_hooks(&allocator);
	for (size_t i = 0; i < allocator.count; i++)
		allocator.hooks[i].misses_frees = allocator.misses_frees;
}
