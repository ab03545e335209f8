/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Hooks the allocator of an ELF object. */
#ifndef PRELOAD_ALLOCATORS_H
#define PRELOAD_ALLOCATORS_H

#include <link.h>

/*
 * Hooks the allocator that @object defines, if any, or reports why that is impossible. No thread
 * may be running in @object, and calls must not overlap.
 */
__attribute__((visibility("hidden"))) void hook_allocator(const struct link_map *object,
							  bool is_executable);

#endif
