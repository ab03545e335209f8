// SPDX-License-Identifier: GPL-2.0-or-later
/* Maps the per-CPU rings, and sums their counters. */
#include "capture/device/rings.h"

#include <sys/mman.h>

#include "base/error.h"

int rings_map(struct rings *rings, int device_fd, const u8 *cpus, size_t cpus_size, size_t size)
{
	size_t page_size = getpagesize(), nr_cpus = cpus_size * 8;
	u8 *mapping;

	while (nr_cpus && !isset(cpus, nr_cpus - 1))
		nr_cpus--;
	rings->mapping_size = page_size + size + KFLAME_RING_OVERFLOW_SIZE(size);
	rings->cursors_size = nr_cpus * sizeof(*rings->cursors);
	mapping = mmap(NULL, rings->cursors_size, PROT_READ | PROT_WRITE, MAP_SHARED, device_fd, 0);
	if (mapping == MAP_FAILED)
		return fail("cannot map the rings: %m");
	rings->cursors = (void *)mapping;

	for (size_t cpu = 0; cpu < nr_cpus; cpu++) {
		if (!isset(cpus, cpu))
			continue;
		mapping = mmap(NULL, rings->mapping_size, PROT_READ, MAP_SHARED, device_fd,
			       KFLAME_RING_OFFSET(cpu));
		if (mapping == MAP_FAILED)
			return fail("cannot map the ring of CPU %zu: %m", cpu);
		*array_push(&rings->entries) =
			(struct ring){ (void *)mapping, mapping + page_size,
				       &rings->cursors[cpu].tail, size, cpu };
	}
	return 0;
}

void rings_unmap(struct rings *rings)
{
	array_for_each(ring, &rings->entries)
		munmap((void *)ring->shared, rings->mapping_size);
	if (rings->cursors)
		munmap(rings->cursors, rings->cursors_size);
	array_deinit(&rings->entries);
	rings->cursors = NULL;
}

struct kflame_event_stats rings_get_event_stats(const struct rings *rings, unsigned int event)
{
	struct kflame_event_stats sum = {};

	array_for_each(ring, &rings->entries) {
		const volatile struct kflame_event_stats *stats = &ring->shared->events[event];

		sum.nr_skipped += stats->nr_skipped;
		sum.nr_lost += stats->nr_lost;
		sum.nr_in_profiler += stats->nr_in_profiler;
		sum.nr_throttled += stats->nr_throttled;
		sum.nr_triggered += stats->nr_triggered;
	}
	return sum;
}

void rings_add_stage_times(const struct rings *rings, struct kflame_stage_times *sum)
{
	/* Every member of struct kflame_stage_times consists of __u64 counters. */
	array_for_each(ring, &rings->entries) {
		for (size_t i = 0; i < sizeof(*sum) / sizeof(__u64); i++)
			((__u64 *)sum)[i] += ((const __u64 *)&ring->shared->stage_times)[i];
	}
}
