// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A driver that waits for locks and leaks memory, a known number of times. Write that count to one
 * of its parameters, from CPU 0. "wait_time_ns" then has the total time that it waited.
 */
#include <linux/delay.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

/* The waits measured here include the time in the probes, which KASAN makes much longer. */
#define HOLD_MS (IS_ENABLED(CONFIG_KASAN) ? 240 : 40)
#define LEAK_SIZE 512
#define BULK_COUNT 64

static DEFINE_MUTEX(shared_mutex);
static DEFINE_RWLOCK(shared_rwlock);
static DEFINE_SPINLOCK(shared_spinlock);

static bool is_lock_held, is_lock_requested;
static u64 acquire_time_ns;
static unsigned long wait_time_ns;
module_param(wait_time_ns, ulong, 0400);

static LIST_HEAD(leaked_blocks);
static LIST_HEAD(leaked_pages);

static void delay_unlock(void)
{
	WRITE_ONCE(is_lock_held, true);
	while (!READ_ONCE(is_lock_requested))
		cpu_relax();
	mdelay(HOLD_MS);
}

static void hold_mutex(struct work_struct *work)
{
	mutex_lock(&shared_mutex);
	delay_unlock();
	mutex_unlock(&shared_mutex);
}

static void hold_rwlock(struct work_struct *work)
{
	read_lock(&shared_rwlock);
	delay_unlock();
	read_unlock(&shared_rwlock);
}

static void hold_spinlock(struct work_struct *work)
{
	spin_lock(&shared_spinlock);
	delay_unlock();
	spin_unlock(&shared_spinlock);
}

static noinline void acquire_mutex(void)
{
	mutex_lock(&shared_mutex);
	acquire_time_ns = ktime_get_ns();
	mutex_unlock(&shared_mutex);
}

static noinline void acquire_rwlock(void)
{
	write_lock(&shared_rwlock);
	acquire_time_ns = ktime_get_ns();
	write_unlock(&shared_rwlock);
}

static noinline void acquire_spinlock(void)
{
	spin_lock(&shared_spinlock);
	acquire_time_ns = ktime_get_ns();
	spin_unlock(&shared_spinlock);
}

/* The kernel reports only the waiters that queue behind a spinlock's first waiter. */
static void run_first_waiter(struct work_struct *work)
{
	acquire_spinlock();
}

static DECLARE_WORK(first_waiter, run_first_waiter);

static void contend_for_lock(unsigned int count, work_func_t holder, void (*acquire_lock)(void))
{
	struct work_struct work;
	u64 start;

	INIT_WORK_ONSTACK(&work, holder);
	for (wait_time_ns = 0; count--; flush_work(&work)) {
		is_lock_held = false;
		is_lock_requested = false;
		queue_work_on(1, system_highpri_wq, &work);
		while (!READ_ONCE(is_lock_held))
			cond_resched();
		if (acquire_lock == acquire_spinlock && cpu_online(2)) {
			queue_work_on(2, system_highpri_wq, &first_waiter);
			while (!spin_is_contended(&shared_spinlock) &&
			       !IS_ENABLED(CONFIG_PREEMPT_RT))
				cond_resched();
		}
		start = ktime_get_ns();
		WRITE_ONCE(is_lock_requested, true);
		acquire_lock();
		wait_time_ns += acquire_time_ns - start;
		flush_work(&first_waiter);
	}
	destroy_work_on_stack(&work);
}

static void contend_for_mutex(unsigned int count)
{
	contend_for_lock(count, hold_mutex, acquire_mutex);
}

static void contend_for_rwlock(unsigned int count)
{
	contend_for_lock(count, hold_rwlock, acquire_rwlock);
}

static void contend_for_spinlock(unsigned int count)
{
	contend_for_lock(count, hold_spinlock, acquire_spinlock);
}

static noinline void leak_block(void)
{
	struct list_head *block = kmalloc(LEAK_SIZE, GFP_KERNEL);

	if (block)
		list_add(block, &leaked_blocks);
}

static noinline void allocate_and_free_block(void)
{
	void *block = kmalloc(LEAK_SIZE, GFP_KERNEL);

	barrier_data(block);
	kfree(block);
}

static void allocate_blocks(unsigned int count)
{
	while (count--) {
		leak_block();
		allocate_and_free_block();
		cond_resched();
	}
}

static noinline void allocate_and_free_in_bulk(void)
{
	void *blocks[BULK_COUNT];
	unsigned int i;

	for (i = 0; i < BULK_COUNT; i++)
		blocks[i] = kmalloc(LEAK_SIZE, GFP_KERNEL | __GFP_NOFAIL);
	kfree_bulk(BULK_COUNT, blocks);
}

static noinline void leak_page(void)
{
	struct page *page = alloc_page(GFP_KERNEL);

	if (page)
		list_add(&page->lru, &leaked_pages);
}

static noinline void allocate_and_free_page(void)
{
	free_page(__get_free_page(GFP_KERNEL));
}

static void allocate_pages(unsigned int count)
{
	while (count--) {
		leak_page();
		allocate_and_free_page();
		cond_resched();
	}
	allocate_and_free_in_bulk();
}

static int run_action(const char *text, const struct kernel_param *parameter)
{
	unsigned int count;

	if (kstrtouint(text, 10, &count) || !cpu_online(1))
		return -EINVAL;
	((void (*)(unsigned int))parameter->arg)(count);
	return 0;
}

static const struct kernel_param_ops action_ops = { .set = run_action };

module_param_cb(mutex, &action_ops, contend_for_mutex, 0200);
module_param_cb(rwlock, &action_ops, contend_for_rwlock, 0200);
module_param_cb(spinlock, &action_ops, contend_for_spinlock, 0200);
module_param_cb(blocks, &action_ops, allocate_blocks, 0200);
module_param_cb(pages, &action_ops, allocate_pages, 0200);

static void __exit lock_alloc_test_exit(void)
{
	struct list_head *block, *next_block;
	struct page *page, *next_page;

	list_for_each_safe(block, next_block, &leaked_blocks) kfree(block);
	list_for_each_entry_safe(page, next_page, &leaked_pages, lru)
		__free_page(page);
}

module_exit(lock_alloc_test_exit);

MODULE_DESCRIPTION("Lock contention and leaks for kflame's tests");
MODULE_LICENSE("GPL");
