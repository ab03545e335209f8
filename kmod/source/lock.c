// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The lock contention source: one sample per wait for a kernel lock. A nested wait, such as for a
 * mutex's internal spinlock, is part of the outer one. The probes run in the slow path of
 * spinlocks, so they must not take any.
 */
#include <linux/kallsyms.h>
#include <linux/random.h>
#include <linux/siphash.h>
#include <linux/slab.h>
#include <trace/events/lock.h>

#include <uapi/kflame_fields.h>

#include "compat/lock.h"
#include "source/lib/tracepoint_set.h"
#include "source/lib/inflight_table.h"

#if KF_HAS_LOCK_TRACEPOINTS

#define NR_INFLIGHT_SLOTS (1U << 15)
#define NAME_CACHE_BITS 6

static_assert(KFLAME_LOCK_SPIN == LCB_F_SPIN && KFLAME_LOCK_READ == LCB_F_READ &&
	      KFLAME_LOCK_WRITE == LCB_F_WRITE && KFLAME_LOCK_RT == LCB_F_RT &&
	      KFLAME_LOCK_PERCPU == LCB_F_PERCPU && KFLAME_LOCK_MUTEX == LCB_F_MUTEX);

struct lock_wait {
	const void *lock;
	u64 start_time;
	unsigned int flags;
	bool is_mmap_lock;
	struct kflame_thread thread;
};

struct lock_name_cache {
	struct name_cache_entry {
		const void *lock;
		unsigned long expires; /* in jiffies; the lock's module may be unloaded */
		struct kflame_lock fields;
	} entries[1 << NAME_CACHE_BITS];
	char symbol[KSYM_SYMBOL_LEN]; /* buffer for sprint_symbol() */
};

struct lock_source {
	struct kf_inflight_table waits; /* keyed by get_wait_key() */
	struct lock_name_cache __percpu *name_cache;
	siphash_key_t hash_key; /* hashes lock addresses into IDs */
	u64 stop_time;
};

/* Return the key of the current context's wait: one per task and interrupt level. */
static unsigned long get_wait_key(void)
{
	return (unsigned long)current | interrupt_context_level();
}

/*
 * Set @fields->name to the symbol of @lock, using @symbol as a buffer. "name+0x0/0x20 [module]"
 * becomes "name", but a nonzero offset into a larger object is kept.
 */
static void resolve_lock_name(struct kflame_lock *fields, const void *lock, char *symbol)
{
	char *end;

	sprint_symbol(symbol, (unsigned long)lock);
	end = strstr(symbol, "+0x0/") ?: strchr(symbol, '/');
	if (end)
		strscpy(fields->name, symbol,
			min_t(size_t, end - symbol + 1, sizeof(fields->name)));
}

static void fill_lock_fields(const struct kf_event *event, const struct lock_wait *wait,
			     struct kflame_lock *fields)
{
	const void *lock = wait->lock;
	struct lock_source *source = event->data;
	struct lock_name_cache *name_cache = this_cpu_ptr(source->name_cache);
	struct name_cache_entry *entry = &name_cache->entries[hash_ptr(lock, NAME_CACHE_BITS)];
	unsigned long flags;

	raw_local_irq_save(flags);
	if (entry->lock != lock || time_after(jiffies, entry->expires)) {
		*entry = (struct name_cache_entry){ .lock = lock, .expires = jiffies + HZ };
		entry->fields.id = siphash_1u64((unsigned long)lock, &source->hash_key);
		/*
		 * Without CONFIG_KALLSYMS_ALL, a module's lock would be named after the module's
		 * last function.
		 */
		if (IS_ENABLED(CONFIG_KALLSYMS_ALL) &&
		    !(event->session->flags & KFLAME_HIDE_KERNEL))
			resolve_lock_name(&entry->fields, lock, name_cache->symbol);
	}
	*fields = entry->fields;
	raw_local_irq_restore(flags);
	fields->type = KFLAME_FIELDS_LOCK;
	fields->flags = wait->flags;
	if (wait->is_mmap_lock)
		strscpy(fields->name, "mmap_lock", sizeof(fields->name));
}

static void begin_lock_wait(struct kf_event *event, const void *lock, unsigned int flags)
{
	struct kf_inflight_table *waits = &((struct lock_source *)event->data)->waits;
	unsigned long *slot;
	struct lock_wait *wait;

	if (kf_inflight_find(waits, get_wait_key()))
		return;
	slot = kf_inflight_add(waits, get_wait_key());
	if (!slot) {
		kf_event_add_skipped(event, 1);
		return;
	}
	wait = kf_inflight_get_value(waits, slot);
	wait->start_time = ktime_get_mono_fast_ns();
	wait->lock = lock;
	wait->flags = flags;
	wait->is_mmap_lock = current->mm && lock == &current->mm->mmap_lock;
	kf_fill_thread_info(event->session, current, &wait->thread);
}

static void on_contention_begin(void *event, void *lock, unsigned int flags)
{
	preempt_disable_notrace();
	if (!in_nmi() && kf_event_selects_current(event))
		begin_lock_wait(event, lock, flags);
	preempt_enable_notrace();
}

static void end_lock_wait(struct kf_event *event, const struct lock_wait *wait,
			  const struct kf_call_site *site)
{
	u64 duration = kf_get_elapsed_ns(wait->start_time, ktime_get_mono_fast_ns());
	struct kflame_lock fields;

	fill_lock_fields(event, wait, &fields);
	kf_record_at_call_site(event, site, duration, &fields, sizeof(fields));
}

static void on_contention_end(void *data, void *lock, int result)
{
	struct kf_event *event = data;
	struct kf_inflight_table *waits = &((struct lock_source *)event->data)->waits;
	unsigned long *slot = kf_inflight_find(waits, get_wait_key());
	const struct lock_wait *wait = slot ? kf_inflight_get_value(waits, slot) : NULL;

	if (!wait || wait->lock != lock)
		return;
	preempt_disable_notrace();
	end_lock_wait(event, wait, &KF_CALL_SITE);
	kf_inflight_remove(slot);
	preempt_enable_notrace();
}

static const struct kf_tracepoint_probe probes[] = {
	KF_TRACEPOINT_PROBE(contention_end, on_contention_end),
	KF_TRACEPOINT_PROBE(contention_begin, on_contention_begin),
	{},
};

static void lock_source_destroy(struct kf_event *event)
{
	struct lock_source *source = event->data;

	free_percpu(source->name_cache);
	kf_inflight_deinit(&source->waits);
	kfree(source);
}

static int lock_source_create(struct kf_event *event, const struct kf_request *request)
{
	int err = kf_event_check_no_modifiers(event, request);
	struct lock_source *source;

	if (err)
		return err;
	source = kzalloc(sizeof(*source), GFP_KERNEL_ACCOUNT);
	if (!source)
		return -ENOMEM;
	event->data = source;
	get_random_bytes(&source->hash_key, sizeof(source->hash_key));
	source->name_cache = alloc_percpu(struct lock_name_cache);
	if (source->name_cache &&
	    !kf_inflight_init(&source->waits, NR_INFLIGHT_SLOTS, sizeof(struct lock_wait)))
		return 0;
	lock_source_destroy(event);
	return -ENOMEM;
}

static int lock_source_attach(struct kf_event *event)
{
	return kf_tracepoint_set_attach(probes, event);
}

/*
 * Record the wait in @slot, which had not ended at stop_time, up to that time and without a stack.
 */
static void send_unfinished_wait(struct kf_event *event, unsigned long *slot)
{
	struct lock_source *source = event->data;
	const struct lock_wait *wait = kf_inflight_get_value(&source->waits, slot);
	struct kflame_lock fields;
	struct kf_sample_data sample_data = { .weight = source->stop_time - wait->start_time,
					      .fields = &fields,
					      .fields_size = sizeof(fields),
					      .thread = &wait->thread };

	if (wait->start_time >= source->stop_time)
		return;
	fill_lock_fields(event, wait, &fields);
	kf_record_past_event(event, sample_data, source->stop_time);
}

static void lock_source_detach(struct kf_event *event)
{
	struct lock_source *source = event->data;

	/* A wait that ends while the probes are being removed stays in the table. */
	source->stop_time = ktime_get_mono_fast_ns();
	kf_tracepoint_set_detach(probes, event);
	kf_event_flush_table(&source->waits, event, send_unfinished_wait);
}

const struct kf_source kf_lock_source = {
	.create = lock_source_create,
	.attach = lock_source_attach,
	.detach = lock_source_detach,
	.destroy = lock_source_destroy,
};

#endif
