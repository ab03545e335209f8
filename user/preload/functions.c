// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The names and signatures of the functions to hook: those of libc, C++, jemalloc, tcmalloc and
 * mimalloc.
 */
#include "preload/functions.h"

#define ALLOCATE(name, size) { name, FUNCTION_ALLOCATE, size, NO_ARGUMENT }
#define ALLOCATE_ARRAY(name, count) { name, FUNCTION_ALLOCATE, (count) + 1, count }
#define REALLOCATE(name, block) { name, FUNCTION_REALLOCATE, (block) + 1, NO_ARGUMENT, block }
#define REALLOCATE_ARRAY(name, block) { name, FUNCTION_REALLOCATE, (block) + 2, (block) + 1, block }

static const struct function_type operator_new = ALLOCATE("operator new", 0);
static const struct function_type operator_delete = { "operator delete", FUNCTION_FREE };

/* Each allocator function here may also have one of prefixes[]. malloc must be first. */
static const struct function_type common_types[] = {
	ALLOCATE("malloc", 0),
	ALLOCATE("valloc", 0),
	ALLOCATE("pvalloc", 0),
	ALLOCATE("mallocx", 0),
	ALLOCATE("memalign", 1),
	ALLOCATE("aligned_alloc", 1),
	ALLOCATE("malloc_skip_new_handler", 0),
	ALLOCATE_ARRAY("calloc", 0),
	{ "posix_memalign", FUNCTION_ALLOCATE_INDIRECT, 2, NO_ARGUMENT },
	REALLOCATE("realloc", 0),
	REALLOCATE("rallocx", 0),
	{ "free", FUNCTION_FREE },
	{ "cfree", FUNCTION_FREE },
	{ "free_sized", FUNCTION_FREE },
	{ "free_aligned_sized", FUNCTION_FREE },
	{ "dallocx", FUNCTION_FREE },
	{ "sdallocx", FUNCTION_FREE },
	{ "fork", FUNCTION_FORK },
	{ "execve", FUNCTION_EXEC },
};

static const char prefixes[][8] = { "je_", "_rjem_", "tc_", "mi_" };

/* These names have the prefix mi_. */
static const struct function_type mimalloc_types[] = {
	ALLOCATE("zalloc", 0),
	ALLOCATE("malloc_small", 0),
	ALLOCATE("zalloc_small", 0),
	ALLOCATE("malloc_aligned", 0),
	ALLOCATE("malloc_aligned_at", 0),
	ALLOCATE("zalloc_aligned", 0),
	ALLOCATE("zalloc_aligned_at", 0),
	ALLOCATE("new", 0),
	ALLOCATE("new_aligned", 0),
	ALLOCATE("new_nothrow", 0),
	ALLOCATE("new_aligned_nothrow", 0),
	ALLOCATE("heap_malloc", 1),
	ALLOCATE("heap_zalloc", 1),
	ALLOCATE("heap_malloc_small", 1),
	ALLOCATE("heap_malloc_aligned", 1),
	ALLOCATE("heap_malloc_aligned_at", 1),
	ALLOCATE("heap_zalloc_aligned", 1),
	ALLOCATE("heap_zalloc_aligned_at", 1),
	ALLOCATE("heap_alloc_new", 1),
	ALLOCATE_ARRAY("mallocn", 0),
	ALLOCATE_ARRAY("new_n", 0),
	ALLOCATE_ARRAY("calloc_aligned", 0),
	ALLOCATE_ARRAY("calloc_aligned_at", 0),
	ALLOCATE_ARRAY("heap_calloc", 1),
	ALLOCATE_ARRAY("heap_mallocn", 1),
	ALLOCATE_ARRAY("heap_calloc_aligned", 1),
	ALLOCATE_ARRAY("heap_calloc_aligned_at", 1),
	REALLOCATE("rezalloc", 0),
	REALLOCATE("realloc_aligned", 0),
	REALLOCATE("realloc_aligned_at", 0),
	REALLOCATE("rezalloc_aligned", 0),
	REALLOCATE("rezalloc_aligned_at", 0),
	REALLOCATE("heap_realloc", 1),
	REALLOCATE("heap_rezalloc", 1),
	REALLOCATE("heap_realloc_aligned", 1),
	REALLOCATE("heap_realloc_aligned_at", 1),
	REALLOCATE_ARRAY("reallocn", 0),
	REALLOCATE_ARRAY("recalloc", 0),
	REALLOCATE_ARRAY("reallocarray", 0),
	REALLOCATE_ARRAY("heap_reallocn", 1),
	REALLOCATE_ARRAY("heap_recalloc", 1),
	{ "strdup", FUNCTION_DUPLICATE_STRING },
	{ "strndup", FUNCTION_DUPLICATE_STRING },
	{ "heap_strdup", FUNCTION_DUPLICATE_STRING },
	{ "heap_strndup", FUNCTION_DUPLICATE_STRING },
	{ "free_size", FUNCTION_FREE },
	{ "free_aligned", FUNCTION_FREE },
	{ "free_size_aligned", FUNCTION_FREE },
	{ "heap_destroy", FUNCTION_FREE_HEAP },
};

static const struct function_type *search_types(const struct function_type *types, size_t count,
						const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (*name == *types[i].name && are_strings_equal(name, types[i].name))
			return &types[i];
	return NULL;
}

/*
 * Returns whether the mangled @parameters, which follow the size or the block, are those of a
 * replaceable operator. Placement forms have other parameters, and allocate nothing.
 */
static bool are_replaceable_parameters(const char *parameters)
{
	static const char optional[][20] = { "m", "St11align_val_t", "RKSt9nothrow_t",
					     "12__hot_cold_t" };

	for (size_t i = 0; i < ARRAY_SIZE(optional); i++)
		parameters = skip_prefix(parameters, optional[i]) ?: parameters;
	return !*parameters;
}

static const struct function_type *find_operator_type(const char *name)
{
	const char *parameters = skip_prefix(name, "nwm") ?: skip_prefix(name, "nam");

	if (parameters)
		return *parameters != 'm' && are_replaceable_parameters(parameters) ?
			       &operator_new :
			       NULL;
	parameters = skip_prefix(name, "dlPv") ?: skip_prefix(name, "daPv");
	return parameters && are_replaceable_parameters(parameters) ? &operator_delete : NULL;
}

const struct function_type *find_function_type(const char *name)
{
	const char *mangled = skip_prefix(name, "_Z"), *mimalloc_name = skip_prefix(name, "mi_");
	const struct function_type *type;
	const char *base_name = NULL;

	if (mangled)
		return find_operator_type(mangled);
	for (size_t i = 0; !base_name && i < ARRAY_SIZE(prefixes); i++)
		base_name = skip_prefix(name, prefixes[i]);
	type = search_types(common_types, ARRAY_SIZE(common_types), base_name ?: name);
	if (type)
		return base_name && type->kind >= FUNCTION_FORK ? NULL : type;
	if (mimalloc_name)
		return search_types(mimalloc_types, ARRAY_SIZE(mimalloc_types), mimalloc_name);
	return NULL;
}

bool is_malloc(const struct function_type *type)
{
	return type == common_types;
}

bool is_cxx_operator(const struct function_type *type)
{
	return type == &operator_new || type == &operator_delete;
}
