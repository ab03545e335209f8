// SPDX-License-Identifier: GPL-2.0-or-later
/* Queuing of hardware counter overflows, and their sampling within a CPU time budget. */
#include <linux/hash.h>
#include <linux/llist.h>
#include <linux/slab.h>

#include "sample.h"
#include "source/counter_overflow.h"

#define MAX_SKIP_SHIFT 20
#define MAX_CHARGE_NS NSEC_PER_MSEC /* maximum duration charged for one sample */
#define BURST_NS (8 * NSEC_PER_MSEC) /* how far ahead the budget may be used */
/* Each 2^20 ns of budget overrun halves the share of overflows that are sampled. */
#define OVERRUN_SHIFT 20

/* An entry of last_counts[] holds the low bits of a perf_event's id above those of its count. */
#define COUNT_TABLE_BITS 12
#define COUNT_BITS 44

struct cpu_overflow {
	struct llist_node node;
	struct kf_event *event;
	u64 weight; /* nonzero while @node is queued */
	unsigned long ip; /* address that the PMU driver reported */
	u32 rng_state;
	bool is_backlogged; /* the ring has had a backlog since the last stack copy */
};

struct kf_overflows {
	struct kf_event *event;
	struct cpu_overflow __percpu *cpus;
	/* Indexed by a hash of the perf_event's id; only with KFLAME_FREQUENCY. */
	u64 last_counts[];
};

/* Indexed by !!in_nmi(), so that an NMI does not modify the queue of an interrupted handler. */
static DEFINE_PER_CPU(struct llist_head, queues[2]);
/* The time up to which the counter samples of all sessions have used this CPU's budget. */
static DEFINE_PER_CPU(u64, budget_end_time);

static DEFINE_MUTEX(hook_lock);
static unsigned int nr_hook_users;

static int get_pmu_hook(void)
{
	int err;

	mutex_lock(&hook_lock);
	err = nr_hook_users ? 0 : kf_pmu_hook_register();
	nr_hook_users += !err;
	mutex_unlock(&hook_lock);
	return err;
}

static void put_pmu_hook(void)
{
	mutex_lock(&hook_lock);
	if (!--nr_hook_users)
		kf_pmu_hook_unregister();
	mutex_unlock(&hook_lock);
}

struct kf_overflows *kf_overflows_create(struct kf_event *event)
{
	size_t table_length = event->flags & KFLAME_FREQUENCY ? BIT(COUNT_TABLE_BITS) : 0;
	struct kf_overflows *overflows =
		kvzalloc(struct_size(overflows, last_counts, table_length), GFP_KERNEL_ACCOUNT);
	int err;

	if (!overflows)
		return ERR_PTR(-ENOMEM);
	overflows->event = event;
	overflows->cpus = alloc_percpu(struct cpu_overflow);
	err = overflows->cpus ? get_pmu_hook() : -ENOMEM;
	if (!err)
		return overflows;
	free_percpu(overflows->cpus);
	kvfree(overflows);
	return ERR_PTR(err);
}

void kf_overflows_destroy(struct kf_overflows *overflows)
{
	if (!overflows)
		return;
	put_pmu_hook();
	free_percpu(overflows->cpus);
	kvfree(overflows);
}

/*
 * Return the count of @perf since its previous overflow, or @period if that is unknown. In
 * frequency mode, x86 drivers report the next period instead of the one that has ended. Inherited
 * events have no private data, so their counts are in a table whose entries are single machine
 * words.
 */
static u64 update_last_count(struct kf_overflows *overflows, struct perf_event *perf, u64 period)
{
	u64 *entry = &overflows->last_counts[hash_64(perf->id, COUNT_TABLE_BITS)];
	u64 count_mask = BIT_ULL(COUNT_BITS) - 1, previous = READ_ONCE(*entry);
	u64 latest = perf->id << COUNT_BITS | (local64_read(&perf->count) & count_mask);

	WRITE_ONCE(*entry, latest);
	return (previous ^ latest) & ~count_mask ? period : (latest - previous) & count_mask;
}

/* Return the base-2 logarithm of the number of overflows that one sample is to represent. */
static unsigned int get_skip_shift(const struct cpu_overflow *overflow, u64 now)
{
	struct kf_ring *ring = &this_cpu_ptr(overflow->event->session->cpus)->ring;
	u64 overrun_ns = max_t(s64, this_cpu_read(budget_end_time) - now - BURST_NS, 0);

	return max_t(unsigned int, min_t(u64, overrun_ns >> OVERRUN_SHIFT, MAX_SKIP_SHIFT),
		     overflow->is_backlogged ? kf_ring_get_backoff(ring) : 0);
}

/*
 * Record @sample_data. While the CPU's budget is exhausted or the ring has a backlog of stack
 * copies, overflows are skipped at random, and the weight of the others is scaled to compensate.
 */
static void record_within_budget(struct cpu_overflow *overflow, struct kf_sample_data *sample_data)
{
	struct kf_event *event = overflow->event;
	u64 start = ktime_get_mono_fast_ns(), duration_ns;
	unsigned int shift = get_skip_shift(overflow, start);
	bool is_stack_copy;

	if (unlikely(shift)) {
		/* get_random_u32() takes a lock, so this uses the high bits of an LCG. */
		overflow->rng_state = overflow->rng_state * 1664525 + 1013904223;
		if (overflow->rng_state >> (32 - shift))
			return;
		sample_data->weight <<= shift;
		kf_ring_inc_counter(&kf_event_get_stats(event)->nr_throttled);
	}
	is_stack_copy = kf_record_event(event, sample_data) == KF_COST_STACK_COPY;
	overflow->is_backlogged = event->flags & KFLAME_FREQUENCY && (is_stack_copy || shift);
	/* Cap the charge: a hypervisor may have descheduled the CPU during the sample. */
	duration_ns = clamp_t(s64, ktime_get_mono_fast_ns() - start, 0, MAX_CHARGE_NS);
	this_cpu_write(budget_end_time, max(this_cpu_read(budget_end_time), start) +
						duration_ns * KF_CPU_SHARE_DIVISOR);
}

void kf_overflows_sample_queued(struct pt_regs *regs)
{
	struct llist_head *queue = this_cpu_ptr(&queues[!!in_nmi()]);
	struct cpu_overflow *overflow, *next;

	if (llist_empty(queue))
		return;
	llist_for_each_entry_safe(overflow, next, llist_del_all(queue), node) {
		struct kf_sample_data sample_data = { regs, overflow->weight,
						      .from_interrupt = true };

		/* IBS cannot exclude guests, whose addresses are meaningless on the host. */
		if (overflow->ip != instruction_pointer(regs) && !(current->flags & PF_VCPU))
			sample_data.precise_ip = overflow->ip;
		overflow->weight = 0;
		record_within_budget(overflow, &sample_data);
	}
}

void kf_overflows_add(struct kf_overflows *overflows, struct perf_event *perf, u64 period,
		      struct pt_regs *regs)
{
	struct cpu_overflow *overflow = this_cpu_ptr(overflows->cpus);
	struct kf_event *event = overflows->event;
	u64 weight = perf->attr.freq ? update_last_count(overflows, perf, period) : period;

	/* Skid can deliver the interrupt in a mode that the event excludes. */
	if (!weight || kf_event_excludes_mode(event, regs) ||
	    !this_cpu_ptr(event->session->cpus)->ring.shared ||
	    !kf_tracker_is_target(&event->session->tracker, current))
		return;
	if (!kf_pmu_hook_will_run()) {
		/* Xen reports the overflows of a paravirtual guest in an ordinary interrupt. */
		kf_record_event(event,
				&(struct kf_sample_data){ regs, weight, .from_interrupt = true });
		return;
	}
	if (!overflow->weight)
		llist_add(&overflow->node, this_cpu_ptr(&queues[!!in_nmi()]));
	overflow->event = event;
	overflow->weight += weight;
	overflow->ip = instruction_pointer(regs);
}
