/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The limit on the work of one user stack walk or stack copy, in units of about 2 ns. */
#ifndef KF_UNWIND_WORK_LIMIT_H
#define KF_UNWIND_WORK_LIMIT_H

#include <linux/preempt.h>
#include <linux/sizes.h>

#include "track/mapping_set.h"

#define KF_WORK_WORD 1 /* cost of reading a stack word */
#define KF_WORK_PAGE 64 /* cost of looking up a stack page */
#define KF_WORK_FAULT 512 /* cost of a read that faults */

static inline long kf_get_work_limit(void)
{
	return in_nmi() ? SZ_128K : SZ_256K;
}

/* Return the cost of a lookup in @mappings: a traversal of the chain, then a binary search. */
static inline long kf_get_lookup_work(const struct kf_mapping_set *mappings)
{
	return 14 + 2 * mappings->depth;
}

#endif
