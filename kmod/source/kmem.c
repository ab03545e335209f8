// SPDX-License-Identifier: GPL-2.0-or-later
/* The slab and page allocator sources: one span per allocation, sampled by bytes. */
#include <linux/random.h>

#include "compat/kmem.h"
#include "source/kmem.h"

static u64 get_allocation_weight(struct kf_kmem *kmem, size_t size, u64 period)
{
	unsigned long flags;
	u64 weight;

	raw_local_irq_save(flags);
	weight = kflame_byte_sampler_get_weight(this_cpu_ptr(kmem->byte_samplers), size, period);
	raw_local_irq_restore(flags);
	return weight;
}

void kf_kmem_count_allocation(struct kf_kmem *kmem, const void *block, size_t size,
			      const struct kf_call_site *site)
{
	struct kf_event *event = kmem->spans.event;
	u64 weight;

	if (ZERO_OR_NULL_PTR(block))
		return;
	preempt_disable_notrace();
	/* If the address is still in flight, its free was missed: end that span. */
	kf_span_end(&kmem->spans, (unsigned long)block);
	weight = kf_event_selects_current(event) ?
			 get_allocation_weight(kmem, size, event->period) :
			 0;
	if (unlikely(weight))
		kf_span_begin(&kmem->spans, (unsigned long)block, site, weight);
	preempt_enable_notrace();
}

void kf_kmem_count_free(struct kf_kmem *kmem, const void *block)
{
	preempt_disable_notrace();
	kf_span_end(&kmem->spans, (unsigned long)block & ~1UL);
	preempt_enable_notrace();
}

static struct kf_kmem *get_event_kmem(const struct kf_event *event)
{
	return event->data;
}

static __always_inline void handle_slab_alloc(void *event, const void *block, size_t size)
{
	kf_kmem_count_allocation(get_event_kmem(event), block, size, &KF_CALL_SITE);
}

static void handle_slab_free(void *event, const void *block)
{
	kf_kmem_count_free(get_event_kmem(event), block);
}

KF_DEFINE_SLAB_PROBES(handle_slab_alloc, handle_slab_free)

static void on_page_alloc(void *event, struct page *page, unsigned int order, gfp_t flags, int type)
{
	kf_kmem_count_allocation(get_event_kmem(event), page, PAGE_SIZE << order, &KF_CALL_SITE);
}

static void on_page_free(void *event, struct page *page, unsigned int order)
{
	kf_kmem_count_free(get_event_kmem(event), page);
}

static const struct kf_tracepoint_probe *get_kmem_probes(const struct kf_event *event)
{
	static const struct kf_tracepoint_probe slab[] = KF_SLAB_PROBES;
	static const struct kf_tracepoint_probe pages[] = {
		KF_TRACEPOINT_PROBE(mm_page_free, on_page_free),
		KF_TRACEPOINT_PROBE(mm_page_alloc, on_page_alloc),
		{},
	};

	return event->source == &kf_slab_source ? slab : pages;
}

static int kmem_source_create(struct kf_event *event, const struct kf_request *request)
{
	struct kf_kmem *kmem;
	unsigned int cpu;
	int err;

	err = kf_spans_create_for_bytes(event, request, sizeof(*kmem));
	if (err)
		return err;
	kmem = event->data;
	kmem->byte_samplers = alloc_percpu(struct kflame_byte_sampler);
	if (!kmem->byte_samplers) {
		kf_spans_destroy(event);
		return -ENOMEM;
	}
	for_each_possible_cpu(cpu)
		per_cpu_ptr(kmem->byte_samplers, cpu)->rng_state = get_random_u64();
	return 0;
}

static void kmem_source_destroy(struct kf_event *event)
{
	free_percpu(((struct kf_kmem *)event->data)->byte_samplers);
	kf_spans_destroy(event);
}

static int kmem_source_attach(struct kf_event *event)
{
	struct kf_kmem *kmem = event->data;
	int err;

	kmem->spans.stopping = false; /* set if an earlier START failed */
	/* Every free path must be probed before a tracepoint samples the first block. */
	kf_kmem_attach_free_kprobes(kmem);
	err = kf_tracepoint_set_attach(get_kmem_probes(event), event);
	if (err)
		kf_kmem_detach_kprobes(kmem);
	else
		kf_kmem_attach_bulk_kprobe(kmem);
	return err;
}

static void kmem_source_detach(struct kf_event *event)
{
	struct kf_kmem *kmem = event->data;

	/* Wait for pending call_rcu() callbacks: the owners of their blocks have released them. */
	WRITE_ONCE(kmem->spans.stopping, true);
	rcu_barrier();
	kf_kmem_detach_kprobes(kmem);
	kf_spans_detach(get_kmem_probes(event), event);
}

#define KMEM_SOURCE_OPS                                                                           \
	.create = kmem_source_create, .attach = kmem_source_attach, .detach = kmem_source_detach, \
	.destroy = kmem_source_destroy

const struct kf_source kf_slab_source = { KMEM_SOURCE_OPS };
const struct kf_source kf_pages_source = { KMEM_SOURCE_OPS };
