// SPDX-License-Identifier: GPL-2.0-or-later
/* Generation tags, computed as a keyed hash of a counter. */
#include <linux/atomic.h>
#include <linux/cache.h>
#include <linux/init.h>
#include <linux/random.h>
#include <linux/siphash.h>

#include "generation_tag.h"

static siphash_key_t tag_key __ro_after_init;
static atomic64_t nr_tags;

void __init kf_generation_tags_init(void)
{
	get_random_bytes(&tag_key, sizeof(tag_key));
}

u64 kf_alloc_generation_tag(void)
{
	return siphash_1u64(atomic64_inc_return(&nr_tags), &tag_key);
}
