/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The reader's side of the per-CPU rings. uapi/kflame.h defines the memory barriers A to D. */
#ifndef CAPTURE_DEVICE_RINGS_H
#define CAPTURE_DEVICE_RINGS_H

#include "base/array.h"
#include "uapi/kflame.h"

struct ring {
	const struct kflame_ring *shared; /* header page, written by the module */
	const u8 *data;
	__u64 *tail; /* this CPU's cursor, written by the reader */
	u64 size; /* bytes of records; a power of two */
	u32 cpu;
};

/* The rings of a session. A zero-initialized struct has none. */
struct rings {
	ARRAY(struct ring) entries;
	struct kflame_cursor *cursors;
	size_t cursors_size; /* bytes mapped at @cursors */
	size_t mapping_size; /* bytes mapped for each ring */
};

/*
 * Maps a ring with @size bytes of records from @device_fd for each CPU in @cpus, a bitmap of
 * @cpus_size bytes. Returns 0 or -1; call rings_unmap() in either case.
 */
int rings_map(struct rings *rings, int device_fd, const u8 *cpus, size_t cpus_size, size_t size);
void rings_unmap(struct rings *rings);

/* Returns the counters of the event at index @event, summed over all CPUs. */
struct kflame_event_stats rings_get_event_stats(const struct rings *rings, unsigned int event);
/* Adds the stage times of all CPUs to @sum. */
void rings_add_stage_times(const struct rings *rings, struct kflame_stage_times *sum);

/* Returns the byte offset up to which the records of @ring are complete. */
static inline u64 ring_get_head(const struct ring *ring)
{
	return __atomic_load_n(&ring->shared->head, __ATOMIC_ACQUIRE); /* C, pairs with B */
}

/* Returns the record at the byte @offset, which wraps at the size of @ring. */
static inline const struct kflame_sample *ring_get_record(const struct ring *ring, u64 offset)
{
	return (const void *)(ring->data + (offset & (ring->size - 1)));
}

/* Lets the module overwrite the records before the byte @offset. */
static inline void ring_release(const struct ring *ring, u64 offset)
{
	__atomic_store_n(ring->tail, offset, __ATOMIC_RELEASE); /* D, pairs with A */
}

#endif
