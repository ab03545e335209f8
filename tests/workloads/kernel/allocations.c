// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A driver that makes known allocations and counts them. Write a count to "start".
 * It then allocates that many times in task, softirq and hardirq context, on the writer's CPU, and
 * through each path that has no tracepoint. "counts" then has a line for each function, with its
 * name and the numbers of allocated blocks, held blocks, allocated pages and held pages.
 */
#include <linux/delay.h>
#include <linux/interrupt.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "timers.h"

#define BLOCK_SIZE_BYTES 512
#define BULK_COUNT 32
#define INTERVAL_NS (2 * NSEC_PER_MSEC)

enum scenario {
	SCENARIO_TASK,
	SCENARIO_SOFTIRQ,
	SCENARIO_HARDIRQ,
	SCENARIO_BULK,
	SCENARIO_RCU,
	SCENARIO_COUNT
};

static const char *const function_names[SCENARIO_COUNT] = {
	"allocate_in_task", "allocate_in_softirq",     "allocate_in_hardirq",
	"allocate_in_bulk", "free_after_grace_period",
};

struct block {
	struct llist_node node;
	struct rcu_head rcu;
};

static struct allocation_counts {
	unsigned long allocated_blocks, held_blocks, allocated_pages, held_pages;
} scenario_counts[SCENARIO_COUNT];

static struct kmem_cache *cache;
static LLIST_HEAD(held_blocks);
static LLIST_HEAD(held_pages);
static void *held_area;
static struct hrtimer timer;
static unsigned int remaining_ticks;
static atomic_t remaining_softirqs;

static __always_inline void allocate_once(struct allocation_counts *counts)
{
	struct block *kept = kmem_cache_alloc(cache, GFP_ATOMIC);
	void *freed = kmem_cache_alloc(cache, GFP_ATOMIC);
	void *kept_page = (void *)__get_free_page(GFP_ATOMIC);
	unsigned long freed_page = __get_free_page(GFP_ATOMIC);

	counts->allocated_blocks += !!kept + !!freed;
	counts->held_blocks += !!kept;
	counts->allocated_pages += !!kept_page + !!freed_page;
	counts->held_pages += !!kept_page;
	if (kept)
		llist_add(&kept->node, &held_blocks);
	if (kept_page)
		llist_add(kept_page, &held_pages);
	if (freed)
		kmem_cache_free(cache, freed);
	free_page(freed_page);
}

static noinline void allocate_in_task(void)
{
	allocate_once(&scenario_counts[SCENARIO_TASK]);
}

static noinline void allocate_in_softirq(struct tasklet_struct *tasklet)
{
	allocate_once(&scenario_counts[SCENARIO_SOFTIRQ]);
	if (atomic_dec_return(&remaining_softirqs) > 0 && !READ_ONCE(remaining_ticks))
		tasklet_schedule(tasklet);
}

static DECLARE_TASKLET(tasklet, allocate_in_softirq);

static noinline enum hrtimer_restart allocate_in_hardirq(struct hrtimer *hrtimer)
{
	allocate_once(&scenario_counts[SCENARIO_HARDIRQ]);
	WRITE_ONCE(remaining_ticks, remaining_ticks - 1);
	if (atomic_read(&remaining_softirqs) > 0)
		tasklet_schedule(&tasklet);
	hrtimer_forward_now(hrtimer, INTERVAL_NS);
	return remaining_ticks ? HRTIMER_RESTART : HRTIMER_NORESTART;
}

static noinline void allocate_in_bulk(void)
{
	struct allocation_counts *counts = &scenario_counts[SCENARIO_BULK];
	void *blocks[BULK_COUNT];
	void *freed_area = vmalloc(BULK_COUNT * PAGE_SIZE);

	held_area = vmalloc(BULK_COUNT * PAGE_SIZE);
	counts->allocated_pages = (!!freed_area + !!held_area) * BULK_COUNT;
	counts->held_pages = !!held_area * BULK_COUNT;
	vfree(freed_area);
	if (!kmem_cache_alloc_bulk(cache, GFP_KERNEL, BULK_COUNT, blocks))
		return;
	counts->allocated_blocks = BULK_COUNT;
	counts->held_blocks = 1;
	llist_add(blocks[0], &held_blocks);
	kmem_cache_free_bulk(cache, BULK_COUNT - 1, blocks + 1);
}

static void free_block_callback(struct rcu_head *head)
{
	kmem_cache_free(cache, container_of(head, struct block, rcu));
}

static noinline void free_after_grace_period(void)
{
	struct block *first = kmem_cache_alloc(cache, GFP_KERNEL | __GFP_NOFAIL);
	struct block *second = kmalloc(BLOCK_SIZE_BYTES, GFP_KERNEL | __GFP_NOFAIL);

	scenario_counts[SCENARIO_RCU].allocated_blocks += 2;
	call_rcu(&first->rcu, free_block_callback);
	kfree_rcu(second, rcu);
}

static int start_allocations(const char *text, const struct kernel_param *parameter)
{
	unsigned int count, i;

	if (kstrtouint(text, 10, &count) || !count || held_area)
		return -EINVAL;
	for (i = 0; i < count; i++)
		allocate_in_task();
	allocate_in_bulk();
	remaining_ticks = count;
	atomic_set(&remaining_softirqs, count);
	/* On PREEMPT_RT, which allows no allocation in hardirq context, this runs in a thread. */
	hrtimer_start(&timer, INTERVAL_NS, HRTIMER_MODE_REL_PINNED);
	while (READ_ONCE(remaining_ticks) || atomic_read(&remaining_softirqs) > 0)
		msleep(20);
	hrtimer_cancel(&timer);
	tasklet_kill(&tasklet);
	/* Last, so that the recording can end before the kernel frees these. */
	for (i = 0; i < BULK_COUNT; i++)
		free_after_grace_period();
	return 0;
}

static int print_counts(char *buffer, const struct kernel_param *parameter)
{
	int i, length = 0;

	for (i = 0; i < SCENARIO_COUNT; i++) {
		const struct allocation_counts *counts = &scenario_counts[i];

		length +=
			scnprintf(buffer + length, PAGE_SIZE - length, "%s %lu %lu %lu %lu\n",
				  function_names[i], counts->allocated_blocks, counts->held_blocks,
				  counts->allocated_pages, counts->held_pages);
	}
	return length;
}

static const struct kernel_param_ops start_ops = { .set = start_allocations };
static const struct kernel_param_ops counts_ops = { .get = print_counts };

module_param_cb(start, &start_ops, NULL, 0200);
module_param_cb(counts, &counts_ops, NULL, 0400);

static int __init allocations_init(void)
{
	setup_monotonic_timer(&timer, allocate_in_hardirq, HRTIMER_MODE_REL_PINNED);
	cache = kmem_cache_create("allocations", BLOCK_SIZE_BYTES, 0, 0, NULL);
	return cache ? 0 : -ENOMEM;
}

static void __exit allocations_exit(void)
{
	struct llist_node *node, *next;

	rcu_barrier();
	llist_for_each_safe(node, next, held_blocks.first) kmem_cache_free(cache, node);
	llist_for_each_safe(node, next, held_pages.first) free_page((unsigned long)node);
	vfree(held_area);
	kmem_cache_destroy(cache);
}

module_init(allocations_init);
module_exit(allocations_exit);

MODULE_DESCRIPTION("Counted allocations for kflame's tests");
MODULE_LICENSE("GPL");
