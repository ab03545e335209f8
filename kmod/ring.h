/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One CPU's ring buffer. uapi/kflame.h describes its layout and the barriers A to D. */
#ifndef KF_RING_H
#define KF_RING_H

#include <linux/irq_work.h>
#include <linux/mm_types.h>
#include <asm/local.h>

#include <uapi/kflame.h>

#define KF_MAX_NESTING 4 /* task, softirq, interrupt, NMI */

struct kf_ring {
	struct kflame_ring *shared; /* read-only to userspace */
	void *data;
	const u64 *tail; /* written by userspace, so used only to compute the free space */
	unsigned long size; /* in bytes, a power of two */
	local_t head; /* position after the last reservation */
	unsigned int nr_writers; /* nesting depth of the writers on this CPU */
	unsigned long last_wakeup_head; /* @head when the reader was last woken */
	struct irq_work *wakeup;
};

struct kf_ring_reservation {
	void *data;
	unsigned long position; /* in bytes since the ring was created, like the head */
	u32 size;
};

/*
 * Allocate @size bytes for records, preferably on the NUMA node @node. @tail is the reader's
 * cursor, and @wakeup is queued to wake the reader. Returns 0, or -ENOMEM if the allocation fails
 * or all rings together would exceed a quarter of RAM.
 */
int kf_ring_init(struct kf_ring *ring, unsigned long size, int node, const u64 *tail,
		 struct irq_work *wakeup);
void kf_ring_deinit(struct kf_ring *ring);
/* Map @ring read-only into @vma. Returns 0 or a negative errno. */
int kf_ring_mmap(struct kf_ring *ring, struct vm_area_struct *vma);
/* Return whether the reader has yet to consume the records for which it was last woken. */
bool kf_ring_needs_wakeup(struct kf_ring *ring);

/* Return the number of bytes in use, computed from the untrusted userspace tail. */
static inline unsigned long kf_ring_get_used_size(struct kf_ring *ring)
{
	return local_read(&ring->head) - READ_ONCE(*ring->tail);
}

/*
 * Return the base-2 logarithm of the factor by which a source should lower its rate of stack copies
 * because the reader is behind. Each sixteenth of the ring then takes twice as long to fill as the
 * previous one.
 */
static inline unsigned int kf_ring_get_backoff(struct kf_ring *ring)
{
	return clamp(kf_ring_get_used_size(ring) / (ring->size / 16), 1UL, 11UL) - 1;
}

/*
 * End the write that kf_ring_reserve() began. The outermost writer publishes the head, for the
 * writers that interrupted it too. It wakes the reader if @force_wakeup is set, or if a quarter of
 * the ring has been written since the last wakeup.
 */
static __always_inline void kf_ring_end_write(struct kf_ring *ring, bool force_wakeup)
{
	unsigned int nr_writers = READ_ONCE(ring->nr_writers);
	unsigned long head;

	if (unlikely(nr_writers > 1)) {
		WRITE_ONCE(ring->nr_writers, nr_writers - 1);
		return;
	}
	for (;;) {
		head = local_read(&ring->head);
		smp_store_release(&ring->shared->head, head); /* B, pairs with C */
		WRITE_ONCE(ring->nr_writers, 0);
		barrier();
		if (likely(head == local_read(&ring->head)))
			break;
		WRITE_ONCE(ring->nr_writers, 1);
		barrier();
	}
	if (unlikely(force_wakeup || head - ring->last_wakeup_head >= ring->size / 4)) {
		WRITE_ONCE(ring->last_wakeup_head, head);
		irq_work_queue(ring->wakeup);
	}
}

/*
 * Return the number of bytes before @head that are reserved but not published, or the ring's size
 * if writers are nested too deeply. A writer reads its own record back, so a corrupt userspace tail
 * must not let a nested writer wrap around and overwrite that record.
 */
static inline unsigned long kf_ring_get_unpublished_size(const struct kf_ring *ring,
							 unsigned long head)
{
	return ring->nr_writers > KF_MAX_NESTING ? ring->size :
						   head - READ_ONCE(ring->shared->head);
}

/*
 * Reserve @size bytes, plus @extra_size if less than @extra_limit_quarters quarters of the ring are
 * in use. The sum must be at most KFLAME_RING_OVERFLOW_SIZE(). Returns false if the ring is full.
 * Otherwise the caller must stay on this CPU until it calls kf_ring_commit().
 */
static __always_inline bool kf_ring_reserve(struct kf_ring *ring,
					    struct kf_ring_reservation *reservation, u32 size,
					    u32 extra_size, unsigned int extra_limit_quarters)
{
	unsigned long head, used_size;

	WRITE_ONCE(ring->nr_writers, READ_ONCE(ring->nr_writers) + 1);
	barrier();
	do {
		head = local_read(&ring->head);
		used_size = head - smp_load_acquire(ring->tail); /* A, pairs with D */
		if (unlikely(ring->nr_writers > 1))
			used_size = max(used_size, kf_ring_get_unpublished_size(ring, head));
		if (unlikely(used_size > ring->size - size)) {
			kf_ring_end_write(ring, false);
			return false;
		}
		reservation->size = size + extra_size;
		if (unlikely(used_size >= ring->size / 4 * extra_limit_quarters ||
			     used_size > ring->size - reservation->size))
			reservation->size = size;
	} while (local_cmpxchg(&ring->head, head, head + reservation->size) != head);
	reservation->position = head;
	reservation->data = ring->data + (head & (ring->size - 1));
	return true;
}

/* Move the start of @reservation past a record of @size bytes. */
static inline void kf_ring_advance(struct kf_ring *ring, struct kf_ring_reservation *reservation,
				   u32 size)
{
	reservation->position += size;
	reservation->size -= size;
	reservation->data = ring->data + (reservation->position & (ring->size - 1));
}

/*
 * Commit the record of @used_size bytes at the start of @reservation, and set its size field. The
 * remaining bytes are released, or become padding if a nested writer has reserved space after them.
 */
static __always_inline void kf_ring_commit(struct kf_ring *ring,
					   const struct kf_ring_reservation *reservation,
					   u32 used_size, bool force_wakeup)
{
	unsigned long end = reservation->position + reservation->size;
	u32 *record_size = reservation->data;

	if (unlikely(local_cmpxchg(&ring->head, end, reservation->position + used_size) != end))
		used_size = reservation->size;
	*record_size = used_size;
	kf_ring_end_write(ring, force_wakeup);
}

/* Increment @counter in the shared page, atomically with respect to nested writers. */
static inline void kf_ring_inc_counter(u64 *counter)
{
	BUILD_BUG_ON(sizeof(local_t) != sizeof(*counter));
	local_inc((local_t *)counter);
}

/* Add @value to @counter in the shared page, atomically with respect to nested writers. */
static inline void kf_ring_add_counter(u64 *counter, u64 value)
{
	local_add(value, (local_t *)counter);
}

#endif
