/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A lockless hash table of the sampled blocks that have not been freed. The address of a block's
 * slot is its key in KFLAME_HEAP_ALLOCATE and KFLAME_HEAP_FREE.
 */
#ifndef PRELOAD_BLOCKS_H
#define PRELOAD_BLOCKS_H

#include "preload/freestanding.h"

#pragma GCC visibility push(hidden)

#define BUCKET_BITS 14
/* Occupies the slot of a block during realloc(), when another thread may get the same address. */
#define RESERVED_SLOT UINTPTR_MAX

extern u8 bucket_counts[1 << BUCKET_BITS]; /* number of blocks in each bucket */

static __always_inline size_t get_bucket(uintptr_t block)
{
	return block * 0x9e3779b97f4a7c15ULL >> (64 - BUCKET_BITS);
}

/* Returns false if @block is certainly not in the table. Most frees need only this test. */
static __always_inline bool may_be_sampled(uintptr_t block)
{
	return __atomic_load_n(&bucket_counts[get_bucket(block)], __ATOMIC_RELAXED);
}

/* Returns the slot of @block, or NULL if it is not in the table. */
uintptr_t *find_block(uintptr_t block);
/* Inserts @block. Returns its slot, or NULL if its bucket is full. */
uintptr_t *add_block(uintptr_t block);
/* Frees @slot, which find_block() or add_block() returned. */
void remove_block(uintptr_t *slot);

#pragma GCC visibility pop

#endif
