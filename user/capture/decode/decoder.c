// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads sample records, and interns their threads, stacks and fields in the profile. */
#include "capture/decode/decoder.h"

#include "capture/binaries/deferred_unwind.h"
#include "capture/decode/field_symbols.h"
#include "capture/decode/precise_ip.h"

#define BATCH_SIZE 512

#define ENUMS_EQUAL(a, b) ((int)(a) == (int)(b))

static_assert(ENUMS_EQUAL(KFLAME_CONTEXT_USER, CONTEXT_USER) &&
		      ENUMS_EQUAL(KFLAME_CONTEXT_KERNEL, CONTEXT_KERNEL) &&
		      ENUMS_EQUAL(KFLAME_CONTEXT_SOFTIRQ, CONTEXT_SOFTIRQ) &&
		      ENUMS_EQUAL(KFLAME_CONTEXT_HARDIRQ, CONTEXT_HARDIRQ) &&
		      ENUMS_EQUAL(KFLAME_CONTEXT_IDLE, CONTEXT_IDLE) &&
		      ENUMS_EQUAL(KFLAME_CONTEXT_IRQS_OFF, CONTEXT_IRQS_OFF),
	      "KFLAME_CONTEXT_* must equal CONTEXT_*, because contexts are not converted");

static const enum truncation_reason truncation_reasons[KFLAME_NR_UNWIND_STATUSES] = {
	[KFLAME_UNWIND_MAX_STACK] = TRUNCATED_MAX_STACK,
	[KFLAME_UNWIND_NO_RULE] = TRUNCATED_NO_RULE,
	[KFLAME_UNWIND_UNSUPPORTED_RULE] = TRUNCATED_UNSUPPORTED_RULE,
	[KFLAME_UNWIND_BAD_STACK] = TRUNCATED_BAD_STACK,
	[KFLAME_UNWIND_NO_MAPPING] = TRUNCATED_NO_MAPPING,
	[KFLAME_UNWIND_COMPAT] = TRUNCATED_COMPAT,
	[KFLAME_UNWIND_NO_TABLE] = TRUNCATED_NO_TABLE,
	[KFLAME_UNWIND_KERNEL_ERROR] = TRUNCATED_KERNEL_ERROR,
	[KFLAME_UNWIND_LOST_REG] = TRUNCATED_UNSUPPORTED_RULE,
	[KFLAME_UNWIND_TASK_RAN] = TRUNCATED_TASK_RAN,
	[KFLAME_UNWIND_UPROBE] = TRUNCATED_UPROBE,
};

struct thread_key {
	const struct decoder *decoder;
	const struct kflame_thread *thread;
};

void decoder_init(struct decoder *decoder, struct profile *profile, struct binaries *binaries,
		  u32 max_stack, notice_fn *on_notice)
{
	*decoder = (struct decoder){ .frames = XNEWVEC(u64, max_stack), .max_stack = max_stack };
	decoder->last_thread.pid = UINT32_MAX;
	resolver_init(&decoder->resolver, profile, binaries, on_notice);
	stack_trie_init(&decoder->trie, &decoder->resolver);
	jit_init(&decoder->jit, &decoder->trie);
	stack_cache_init(&decoder->stack_cache);
	hash_index_init(&decoder->thread_index);
	while (decoder->threads.count < profile->threads.count)
		*array_push(&decoder->threads) = (struct kflame_thread){};
}

void decoder_deinit(struct decoder *decoder)
{
	cgroup_names_deinit(&decoder->cgroups);
	hash_index_deinit(&decoder->thread_index);
	array_deinit(&decoder->threads);
	stack_cache_deinit(&decoder->stack_cache);
	jit_deinit(&decoder->jit);
	stack_trie_deinit(&decoder->trie);
	resolver_deinit(&decoder->resolver);
	free(decoder->frames);
}

static bool thread_key_equals(const void *data, u32 index)
{
	const struct thread_key *key = data;

	return !memcmp(&key->decoder->threads.items[index], key->thread, sizeof(*key->thread));
}

static u32 intern_thread(struct decoder *decoder, const struct kflame_thread *thread)
{
	struct profile *profile = decoder->resolver.profile;
	struct thread_key key = { decoder, thread };
	u64 name[2];
	u32 hash, index;

	memcpy(name, thread->comm, sizeof(name));
	hash = hash_u64_pair(name[0] + thread->tid, name[1]);
	index = hash_index_find(&decoder->thread_index, hash, thread_key_equals, &key);
	if (index != HASH_INDEX_NOT_FOUND)
		return index;

	hash_index_add(&decoder->thread_index, hash, decoder->threads.count);
	*array_push(&decoder->threads) = *thread;
	*array_push(&profile->threads) =
		(struct thread){ thread->pid, thread->tid,
				 strtab_intern_n(&profile->strings, thread->comm,
						 strnlen(thread->comm, sizeof(thread->comm))),
				 cgroup_names_get(&decoder->cgroups,
						  decoder->resolver.binaries->client, profile,
						  thread->cgroup) };
	return decoder->threads.count - 1;
}

static bool is_in_unreadable_file(struct decoder *decoder, u64 frame)
{
	return !(frame & (KFLAME_FRAME_ADDRESS | KFLAME_FRAME_KERNEL)) &&
	       !binaries_get(decoder->resolver.binaries, kflame_get_frame_id(frame))->readable;
}

/*
 * Returns the stack of @record, after unwinding its stack copy if it has one. A truncated stack
 * gets a root frame that gives the reason.
 */
static u32 intern_stack_slow_path(struct decoder *decoder, const struct kflame_sample *record)
{
	enum kflame_unwind_status status = record->unwind_status & ~KFLAME_SAMPLE_PRECISE;
	const u64 *frames = record->frames;
	u32 count = record->nr_frames, base = 0;

	if (record->type == KFLAME_RECORD_STACK_COPY_SAMPLE) {
		frames = memcpy(decoder->frames, frames, count * sizeof(*frames));
		status = unwind_stack_copy(decoder->resolver.binaries,
					   (const void *)(record->frames + count), decoder->frames,
					   &count, decoder->max_stack);
	}
	if (status != KFLAME_UNWIND_COMPLETE) {
		enum truncation_reason reason = status < KFLAME_NR_UNWIND_STATUSES ?
							truncation_reasons[status] :
							TRUNCATED_UNSPECIFIED;
		u64 root;

		if (reason != TRUNCATED_MAX_STACK && reason != TRUNCATED_COMPAT &&
		    reason != TRUNCATED_NO_MAPPING && count &&
		    is_in_unreadable_file(decoder, frames[count - 1]))
			reason = kflame_get_frame_id(frames[count - 1]) == KFLAME_ID_UPROBES ?
					 TRUNCATED_UPROBE :
					 TRUNCATED_NO_FILE;
		root = make_truncation_frame(reason);
		base = stack_trie_intern(&decoder->trie, 0, &root, 1);
	}
	return stack_trie_intern(&decoder->trie, base, frames, count);
}

/* Sets the stack of @sample from a @record that is truncated, precise or has a stack copy. */
static __attribute__((noinline)) void decode_stack_slow_path(struct decoder *decoder,
							     const struct kflame_sample *record,
							     struct sample *sample)
{
	sample->stack = intern_stack_slow_path(decoder, record);
	if (!(record->unwind_status & KFLAME_SAMPLE_PRECISE))
		return;
	if (decoder->trie.flags.items[sample->stack] & STACK_HAS_JIT_FRAMES)
		sample->stack = jit_symbolize_stack(&decoder->jit, sample);
	sample->stack = precise_join_stack(&decoder->trie, sample->stack);
}

/*
 * Returns the stack of @record, which is complete. The kernel frames and the innermost user frame
 * vary far more than their callers, so only the callers go through the stack cache.
 */
static __always_inline u32 intern_complete_stack(struct decoder *decoder,
						 const struct kflame_sample *record,
						 struct previous_stack *previous_callers)
{
	u32 nr_inner = record->nr_kernel + 1;

	if (record->nr_frames <= nr_inner)
		return stack_trie_intern(&decoder->trie, 0, record->frames, record->nr_frames);
	return stack_cache_intern(&decoder->stack_cache, &decoder->trie, previous_callers,
				  record->frames, record->nr_frames, nr_inner);
}

static __always_inline void decode_sample(struct decoder *decoder,
					  const struct kflame_sample *record, struct sample *sample,
					  struct previous_stack *previous_callers)
{
	if (unlikely(
		    memcmp(&decoder->last_thread, &record->thread, sizeof(decoder->last_thread)))) {
		decoder->last_thread = record->thread;
		decoder->last_thread_index = intern_thread(decoder, &record->thread);
	}
	sample->thread = decoder->last_thread_index;
	sample->time = record->time;
	sample->weight = record->weight;
	sample->event = record->event;
	sample->context = record->context;
	if (likely(record->unwind_status == KFLAME_UNWIND_COMPLETE))
		sample->stack = intern_complete_stack(decoder, record, previous_callers);
	else
		decode_stack_slow_path(decoder, record, sample);
}

/*
 * Removes the profiler's frames from the stack of @sample, and symbolizes its JIT frames. Returns
 * false, and counts it, if it is one of the profiler's samples.
 */
static __attribute__((noinline)) bool filter_sample(struct decoder *decoder, struct sample *sample)
{
	struct stack_trie *trie = &decoder->trie;

	sample->stack = profiler_frames_remove(trie, sample->stack,
					       decoder->periodic_events >> sample->event & 1);
	if (sample->stack == PROFILER_SAMPLE) {
		decoder->profiler_samples[sample->event]++;
		return false;
	}
	if (trie->flags.items[sample->stack] & STACK_HAS_JIT_FRAMES)
		sample->stack = jit_symbolize_stack(&decoder->jit, sample);
	return true;
}

bool decoder_decode_record(struct decoder *decoder, const struct kflame_sample *record,
			   struct sample *sample)
{
	decode_sample(decoder, record, sample, &(struct previous_stack){});
	return filter_sample(decoder, sample);
}

static u32 add_fields(struct decoder *decoder, const struct kflame_fields *record)
{
	const u16 *code_fields = decoder->code_fields[record->event];

	if (code_fields)
		return field_symbols_add_fields(&decoder->resolver, record, code_fields);
	return profile_add_fields(decoder->resolver.profile, record->data, record->length);
}

void decoder_drain(struct decoder *decoder, const struct ring *ring, on_samples_fn *on_samples,
		   void *context)
{
	u64 head = ring_get_head(ring), tail = *ring->tail;
	struct profile *profile = decoder->resolver.profile;
	struct sample samples[BATCH_SIZE]; /* not zeroed, since most rings contain few samples */

	jit_advance_epoch(&decoder->jit);
	while (tail != head) {
		/* Release each batch, since the module may need the space. */
		u64 batch_end = MIN(head, tail + BATCH_SIZE * sizeof(struct kflame_sample));
		struct previous_stack previous_callers = {};
		struct sample *sample = samples;

		do {
			const struct kflame_sample *record = ring_get_record(ring, tail);

			tail += record->size;
			sample->repeats = 0;
			sample->fields = 0;
			sample->timing = TIMING_POINT;
			sample->clip = 0;
			if (unlikely(record->type == KFLAME_RECORD_FIELDS)) {
				const struct kflame_fields *fields = (const void *)record;

				sample->fields = add_fields(decoder, fields);
				record = ring_get_record(ring, tail);
				tail += record->size;
			}
			decode_sample(decoder, record, sample, &previous_callers);
			sample->cpu = ring->cpu;
			if (likely(!decoder->trie.flags.items[sample->stack]) ||
			    filter_sample(decoder, sample))
				sample++;
		} while (tail < batch_end);
		ring_release(ring, tail);
		on_samples(context, samples, sample - samples);
		profile->fields.count = 0;
		/* The module writes stack copies for a file until its table is loaded. */
		if (unlikely(decoder->resolver.binaries->nr_compiling))
			binaries_load_tables(decoder->resolver.binaries, false);
	}
}
