/* SPDX-License-Identifier: GPL-2.0-or-later */
/* State that the tracepoints and the kprobes on the kernel's allocators share. */
#ifndef KF_SOURCE_KMEM_H
#define KF_SOURCE_KMEM_H

#include <common/byte_sampler.h>

#include "source/lib/span.h"
#include "code_probe.h"

struct kf_kmem {
	struct kf_spans spans;
	struct kflame_byte_sampler __percpu *byte_samplers;
	struct kf_code_probe bulk_free;
	struct kf_code_probe rcu_free;
	bool has_free_probes; /* @bulk_free and @rcu_free are attached */
	struct kretprobe bulk_alloc; /* kp.addr is NULL unless it is registered */
};

/*
 * Count an allocation of @size bytes at @block. If the byte sampler selects it, begin a span with
 * the stack at @site.
 */
void kf_kmem_count_allocation(struct kf_kmem *kmem, const void *block, size_t size,
			      const struct kf_call_site *site);
/* End the span of @block, if its allocation was sampled. */
void kf_kmem_count_free(struct kf_kmem *kmem, const void *block);

/*
 * Attach probes to the free paths and to the bulk allocator, which have no tracepoints. A failure
 * sets a flag in the event's span summary.
 */
void kf_kmem_attach_free_kprobes(struct kf_kmem *kmem);
void kf_kmem_attach_bulk_kprobe(struct kf_kmem *kmem);
/* Detach those probes, and set a flag in the span summary if they missed any hit. */
void kf_kmem_detach_kprobes(struct kf_kmem *kmem);

#endif
