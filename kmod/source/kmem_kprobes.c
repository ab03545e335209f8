// SPDX-License-Identifier: GPL-2.0-or-later
/* Kprobes on bulk allocation, bulk freeing and kfree_rcu(), none of which has a tracepoint. */
#include <linux/security.h>

#include "compat/bulk_alloc.h"
#include "compat/kprobes.h"
#include "source/kmem.h"

#define MAX_BULK_PAGES 2048
#define MAX_RCU_HEAD_OFFSET 4096

/* The arguments of a bulk allocation that is in progress. */
struct bulk_call {
	void **blocks;
	size_t count;
	size_t block_size;
	/* NULL entries of @blocks; the page allocator fills only these. */
	DECLARE_BITMAP(empty_slots, MAX_BULK_PAGES);
};

static void on_bulk_free(struct kf_code_probe *probe, struct pt_regs *regs)
{
	struct kf_kmem *kmem = container_of(probe, struct kf_kmem, bulk_free);
	void **blocks = (void *)regs_get_kernel_argument(regs, 2);
	size_t count = regs_get_kernel_argument(regs, 1);

	while (count--)
		kf_kmem_count_free(kmem, blocks[count]);
}

/*
 * Count a kfree_rcu() as a free, although the kernel may keep the block for seconds. Before 6.3,
 * argument 1 can be the offset of the rcu_head instead of the block's address.
 */
static void on_rcu_free(struct kf_code_probe *probe, struct pt_regs *regs)
{
	unsigned long head = regs_get_kernel_argument(regs, 0);
	unsigned long block = regs_get_kernel_argument(regs, 1);

	if (block < MAX_RCU_HEAD_OFFSET)
		block = head - block;
	kf_kmem_count_free(container_of(probe, struct kf_kmem, rcu_free), (void *)block);
}

/* Return the state for @instance, or NULL once its kretprobe has been unregistered. */
static struct kf_kmem *get_kretprobe_kmem(struct kretprobe_instance *instance)
{
	struct kretprobe *probe = kf_get_kretprobe(instance);

	return probe ? container_of(probe, struct kf_kmem, bulk_alloc) : NULL;
}

static int on_slab_bulk_entry(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct kmem_cache *cache = (void *)regs_get_kernel_argument(regs, 0);
	struct bulk_call *call = (void *)instance->data;

	call->block_size = kmem_cache_size(cache);
	call->count = regs_get_kernel_argument(regs, 2);
	call->blocks = (void *)regs_get_kernel_argument(regs, 3);
	return 0;
}

static int on_slab_bulk_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	const struct bulk_call *call = (void *)instance->data;
	struct kf_kmem *kmem = get_kretprobe_kmem(instance);
	const struct kf_call_site site = { .regs = kf_get_return_regs(instance, regs) };
	size_t i;

	/* kmem_cache_alloc_bulk() allocates all of the blocks or none. */
	if (!kmem || !(typeof(kmem_cache_alloc_bulk(NULL, 0, 0, NULL)))regs_return_value(regs))
		return 0;
	for (i = 0; i < call->count; i++)
		kf_kmem_count_allocation(kmem, call->blocks[i], call->block_size, &site);
	return 0;
}

static int on_pages_bulk_entry(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct bulk_call *call = (void *)instance->data;
	int i, count = regs_get_kernel_argument(regs, 3);

	call->blocks = (void *)regs_get_kernel_argument(regs, KF_PAGES_BULK_ARRAY_ARG);
	call->count = call->blocks ? clamp(count, 0, MAX_BULK_PAGES) : 0;
	for (i = 0; i < call->count; i++)
		__assign_bit(i, call->empty_slots, !call->blocks[i]);
	return 0;
}

static int on_pages_bulk_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	const struct bulk_call *call = (void *)instance->data;
	struct kf_kmem *kmem = get_kretprobe_kmem(instance);
	const struct kf_call_site site = { .regs = kf_get_return_regs(instance, regs) };
	unsigned long i, nr_allocated = 0;

	for_each_set_bit(i, call->empty_slots, call->count)
		nr_allocated += !!call->blocks[i];
	/* A single page comes from the fallback to __alloc_pages(), which has the tracepoint. */
	if (!kmem || nr_allocated < 2)
		return 0;
	for_each_set_bit(i, call->empty_slots, call->count)
		kf_kmem_count_allocation(kmem, call->blocks[i], PAGE_SIZE, &site);
	return 0;
}

static bool attach_free_probes(struct kf_kmem *kmem)
{
	if (security_locked_down(LOCKDOWN_KPROBES) ||
	    kf_code_probe_attach(&kmem->bulk_free, "kmem_cache_free_bulk", on_bulk_free))
		return false;
	if (!kf_code_probe_attach(&kmem->rcu_free, "kvfree_call_rcu", on_rcu_free))
		return true;
	kf_code_probe_unregister(&kmem->bulk_free);
	return false;
}

void kf_kmem_attach_free_kprobes(struct kf_kmem *kmem)
{
	if (kmem->spans.event->source != &kf_slab_source)
		return;
	kmem->has_free_probes = attach_free_probes(kmem);
	if (!kmem->has_free_probes)
		kmem->spans.summary_flags |= KFLAME_SPANS_NO_FREE_PROBE;
}

void kf_kmem_attach_bulk_kprobe(struct kf_kmem *kmem)
{
	bool is_slab = kmem->spans.event->source == &kf_slab_source;
	struct kretprobe *probe = &kmem->bulk_alloc;

	if (!is_slab && !KF_HAS_PAGES_BULK)
		return;
	*probe = (struct kretprobe){
		.kp.symbol_name = is_slab ? KF_SLAB_BULK_SYMBOL : KF_PAGES_BULK_SYMBOL,
		.entry_handler = is_slab ? on_slab_bulk_entry : on_pages_bulk_entry,
		.handler = is_slab ? on_slab_bulk_return : on_pages_bulk_return,
		.data_size = sizeof(struct bulk_call),
		.maxactive = 64 + 4 * num_possible_cpus(),
	};
	if (security_locked_down(LOCKDOWN_KPROBES) || register_kretprobe(probe)) {
		probe->kp.addr = NULL;
		kmem->spans.summary_flags |= KFLAME_SPANS_NO_BULK_PROBE;
	}
}

void kf_kmem_detach_kprobes(struct kf_kmem *kmem)
{
	if (kmem->bulk_alloc.nmissed || kmem->bulk_alloc.kp.nmissed)
		kmem->spans.summary_flags |= KFLAME_SPANS_MISSED_BULK;
	if (kmem->bulk_alloc.kp.addr)
		unregister_kretprobe(&kmem->bulk_alloc);
	if (!kmem->has_free_probes)
		return;
	if (kf_code_probe_drain_missed(&kmem->bulk_free) ||
	    kf_code_probe_drain_missed(&kmem->rcu_free))
		kmem->spans.summary_flags |= KFLAME_SPANS_MISSED_FREES;
	kf_code_probe_unregister(&kmem->rcu_free);
	kf_code_probe_unregister(&kmem->bulk_free);
}
