/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The slab allocator's tracepoints. */
#ifndef KF_COMPAT_KMEM_H
#define KF_COMPAT_KMEM_H

#include <linux/slab.h>
#include <trace/events/kmem.h>

#include "compat/have.h"

/*
 * KF_DEFINE_SLAB_PROBES(allocate, free) defines the probes, which call @allocate(data, block, size)
 * and @free(data, block). KF_SLAB_PROBES initializes their tracepoint set. An @allocate that
 * records a stack must be __always_inline.
 */

#ifndef HAVE_KMALLOC_NODE_TRACEPOINT /* 6.1 */

#define KF_DEFINE_SLAB_PROBES(allocate, free)                                                \
	static void on_kmalloc(void *data, unsigned long caller, const void *block,          \
			       size_t requested, size_t allocated, gfp_t flags, int node)    \
	{                                                                                    \
		allocate(data, block, allocated);                                            \
	}                                                                                    \
	static void on_kmem_cache_alloc(void *data, unsigned long caller, const void *block, \
					struct kmem_cache *cache, gfp_t flags, int node)     \
	{                                                                                    \
		allocate(data, block, kmem_cache_size(cache));                               \
	}                                                                                    \
	static void on_kfree(void *data, unsigned long caller, const void *block)            \
	{                                                                                    \
		free(data, block);                                                           \
	}                                                                                    \
	static void on_kmem_cache_free(void *data, unsigned long caller, const void *block,  \
				       const struct kmem_cache *cache)                       \
	{                                                                                    \
		free(data, block);                                                           \
	}

#define KF_SLAB_PROBES                                                              \
	{                                                                           \
		KF_TRACEPOINT_PROBE(kfree, on_kfree),                               \
			KF_TRACEPOINT_PROBE(kmem_cache_free, on_kmem_cache_free),   \
			KF_TRACEPOINT_PROBE(kmalloc, on_kmalloc),                   \
			KF_TRACEPOINT_PROBE(kmem_cache_alloc, on_kmem_cache_alloc), \
		{                                                                   \
		}                                                                   \
	}

#else

#ifdef HAVE_KMALLOC_TRACEPOINT_CACHE /* 6.0 */
#define KF_ALLOC_PARAMETERS                                                                  \
	unsigned long caller, const void *block, struct kmem_cache *cache, size_t requested, \
		size_t allocated, gfp_t flags
#else
#define KF_ALLOC_PARAMETERS \
	unsigned long caller, const void *block, size_t requested, size_t allocated, gfp_t flags
#endif

#ifdef HAVE_CACHE_FREE_NAME /* 5.12 */
#define KF_CACHE_FREE_PARAMETERS unsigned long caller, const void *block, const char *name
#else
#define KF_CACHE_FREE_PARAMETERS unsigned long caller, const void *block
#endif

/* For a cache, @requested is its kmem_cache_size(). */
#define KF_DEFINE_SLAB_PROBES(allocate, free)                                           \
	static void on_kmalloc(void *data, KF_ALLOC_PARAMETERS)                         \
	{                                                                               \
		allocate(data, block, allocated);                                       \
	}                                                                               \
	static void on_kmalloc_node(void *data, KF_ALLOC_PARAMETERS, int node)          \
	{                                                                               \
		allocate(data, block, allocated);                                       \
	}                                                                               \
	static void on_kmem_cache_alloc(void *data, KF_ALLOC_PARAMETERS)                \
	{                                                                               \
		allocate(data, block, requested);                                       \
	}                                                                               \
	static void on_kmem_cache_alloc_node(void *data, KF_ALLOC_PARAMETERS, int node) \
	{                                                                               \
		allocate(data, block, requested);                                       \
	}                                                                               \
	static void on_kfree(void *data, unsigned long caller, const void *block)       \
	{                                                                               \
		free(data, block);                                                      \
	}                                                                               \
	static void on_kmem_cache_free(void *data, KF_CACHE_FREE_PARAMETERS)            \
	{                                                                               \
		free(data, block);                                                      \
	}

#define KF_SLAB_PROBES                                                                        \
	{                                                                                     \
		KF_TRACEPOINT_PROBE(kfree, on_kfree),                                         \
			KF_TRACEPOINT_PROBE(kmem_cache_free, on_kmem_cache_free),             \
			KF_TRACEPOINT_PROBE(kmalloc, on_kmalloc),                             \
			KF_TRACEPOINT_PROBE(kmalloc_node, on_kmalloc_node),                   \
			KF_TRACEPOINT_PROBE(kmem_cache_alloc, on_kmem_cache_alloc),           \
			KF_TRACEPOINT_PROBE(kmem_cache_alloc_node, on_kmem_cache_alloc_node), \
		{                                                                             \
		}                                                                             \
	}

#endif

#endif
