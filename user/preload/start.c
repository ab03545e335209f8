// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The library's constructor, which hooks the allocators in the ELF objects of the process: those
 * loaded at startup, and those that dlopen() loads later.
 */
#include "preload/allocators.h"
#include "preload/hook.h"
#include "preload/symbols.h"

#define MAX_NAMESPACES 16

/* From r_version 2 on, glibc chains one r_debug for each dlmopen() namespace. */
struct namespace {
	struct r_debug debug;
	const struct namespace *next;
};

const char *library_path;

static const struct namespace *first_namespace;
static size_t visited_counts[MAX_NAMESPACES]; /* objects already visited in each namespace */

/*
 * Returns the loader's r_debug, or NULL. The executable may hold an outdated copy of _r_debug, so
 * its DT_DEBUG entry has priority.
 */
static const struct r_debug *find_loader_state(void)
{
	const struct r_debug *debug = &_dl_debug_addr ? _dl_debug_addr : &_r_debug;

	if (!debug || !debug->r_map)
		return NULL;
	for (const Elf64_Dyn *entry = debug->r_map->l_ld; entry && entry->d_tag; entry++)
		if (entry->d_tag == DT_DEBUG && entry->d_un.d_ptr)
			return (const void *)entry->d_un.d_ptr;
	return debug;
}

/*
 * Hooks the allocators of the objects loaded since the last call. A count identifies them, because
 * the loader appends new objects, and signals each addition and each removal separately.
 */
static void visit_new_objects(void)
{
	const struct namespace *namespace = first_namespace;

	for (size_t i = 0; namespace && i < MAX_NAMESPACES; i++) {
		const struct r_debug *debug = &namespace->debug;
		size_t count = 0;

		if (debug->r_state == RT_CONSISTENT) {
			for (const struct link_map *object = debug->r_map; object;
			     object = object->l_next, count++)
				if (count >= visited_counts[i])
					hook_allocator(object, !i && !count);
			visited_counts[i] = count;
		}
		namespace = debug->r_version >= 2 ? namespace->next : NULL;
	}
}

uintptr_t handle_loader_event(HOOK_PARAMETERS, struct hook *hook)
{
	visit_new_objects();
	return hook->original(HOOK_ARGUMENTS);
}

static void hook_loader(const struct r_debug *debug, size_t page_size)
{
	static const struct function_type type = { "dlopen", FUNCTION_LOADER_EVENT };
	static struct hook hook;

	hook.type = &type;
	hook.code = (u8 *)debug->r_brk;
	hook.saves_registers = true;
	if (hook.code && install_hooks(&hook, 1, page_size) && !hook.original)
		report_status(KFLAME_HEAP_UNSUPPORTED_CODE, "ld.so", type.name);
}

/*
 * Returns the object that contains a sanitizer's allocator, or NULL. Such an allocator inspects its
 * callers, so a hook would change its reports.
 */
static const struct link_map *find_sanitizer(const struct r_debug *debug)
{
	for (const struct link_map *object = debug->r_map; object; object = object->l_next)
		if (defines_symbol(object, "__sanitizer_get_allocated_size"))
			return object;
	return NULL;
}

/* Returns whether Valgrind is loaded. It would translate the uprobe's breakpoint into a SIGTRAP. */
static bool is_running_in_valgrind(const struct r_debug *debug)
{
	for (const struct link_map *object = debug->r_map; object; object = object->l_next)
		if (skip_prefix(get_file_name(object->l_name), "vgpreload_"))
			return true;
	return false;
}

/*
 * Installs the hooks if the process is being recorded. With -z initfirst, glibc runs this before
 * any other initializer, including .preinit_array.
 */
static __attribute__((constructor)) void start_library(void)
{
	const struct r_debug *debug = find_loader_state();
	struct link_map *self = debug ? debug->r_map : NULL;
	const struct link_map *sanitizer;
	union kflame_heap_config config;

	while (self && self->l_ld != _DYNAMIC)
		self = self->l_next;
	if (!self || is_running_in_valgrind(debug))
		return;
	library_path = self->l_name;
	report_status(KFLAME_HEAP_STARTED, "", "");
	sanitizer = find_sanitizer(debug);
	if (sanitizer) {
		/* AddressSanitizer aborts unless it is the first library that has a name. */
		self->l_name = (char *)"";
		report_status(KFLAME_HEAP_SANITIZER, sanitizer->l_name, "malloc");
		return;
	}
	config = get_config();
	if (!config.value)
		return;
	set_sample_period(config.period);
	first_namespace = (const struct namespace *)debug;
	visit_new_objects();
	if (!config.sandboxed)
		hook_loader(debug, 1UL << config.page_shift);
}
