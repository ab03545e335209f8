/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Generation tags. Each identifies one version of the code in a user address space or in the
 * kernel, and is part of the keys in unwind/rule_cache.h.
 */
#ifndef KF_GENERATION_TAG_H
#define KF_GENERATION_TAG_H

#include <linux/types.h>

/* Seed the generator. Must run before the first kf_alloc_generation_tag(). */
void kf_generation_tags_init(void);

/* Return a new tag, which is unpredictable and in practice unique. Safe in any context. */
u64 kf_alloc_generation_tag(void);

#endif
