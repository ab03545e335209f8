/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The symbols and arguments of the bulk allocators, for kretprobes. */
#ifndef KF_COMPAT_BULK_ALLOC_H
#define KF_COMPAT_BULK_ALLOC_H

#include <linux/gfp.h>
#include <linux/slab.h>

#include "compat/have.h"

#ifdef alloc_hooks /* 6.10 */
#define KF_SLAB_BULK_SYMBOL "kmem_cache_alloc_bulk_noprof"
#define KF_PAGES_BULK_SYMBOL "alloc_pages_bulk_noprof"
#define kf_pages_bulk_function alloc_pages_bulk_noprof
#else
#define KF_SLAB_BULK_SYMBOL "kmem_cache_alloc_bulk"
#define KF_PAGES_BULK_SYMBOL "__alloc_pages_bulk"
#define kf_pages_bulk_function __alloc_pages_bulk
#endif

#if defined(alloc_hooks) || defined(HAVE_PAGES_BULK) /* 5.13 */
#define KF_HAS_PAGES_BULK true
/* The index of the page array among the arguments. Before 6.14, a list precedes it. */
#define KF_PAGES_BULK_ARRAY_ARG                                                            \
	(__builtin_types_compatible_p(typeof(kf_pages_bulk_function),                      \
				      unsigned long(gfp_t, int, nodemask_t *, int,         \
						    struct list_head *, struct page **)) ? \
		 5 :                                                                       \
		 4)
#else
#define KF_HAS_PAGES_BULK false
#define KF_PAGES_BULK_ARRAY_ARG 0
#endif

#endif
