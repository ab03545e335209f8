/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decodes the records in a ring into samples of a profile. */
#ifndef CAPTURE_DECODE_DECODER_H
#define CAPTURE_DECODE_DECODER_H

#include "capture/device/cgroups.h"
#include "capture/decode/jit.h"
#include "capture/decode/stack_cache.h"
#include "capture/device/rings.h"

/*
 * Called with @count decoded @samples. Their stack and thread indexes stay valid; their field data
 * is valid only during the call.
 */
typedef void on_samples_fn(void *context, const struct sample *samples, size_t count);

struct decoder {
	struct frame_resolver resolver;
	struct stack_trie trie;
	struct stack_cache stack_cache;
	struct jit jit;
	ARRAY(struct kflame_thread) threads; /* parallel to the profile's threads */
	struct hash_index thread_index; /* hash index of @threads */
	struct cgroup_names cgroups;
	struct kflame_thread last_thread; /* thread of the previous sample */
	u32 last_thread_index; /* index of @last_thread in @threads */
	u64 *frames; /* buffer of @max_stack raw frames, for unwinding stack copies */
	u32 max_stack;
	u64 periodic_events; /* bit N is set if event N is a clock or a counter */
	/* By event: the code_fields of its struct kflame_counter, or NULL if it has none. */
	const u16 *code_fields[KFLAME_MAX_EVENTS];
	/* By event: the number of samples dropped because they were in the profiler's code. */
	u64 profiler_samples[KFLAME_MAX_EVENTS];
};

/*
 * Initializes @decoder to add to @profile, for stacks of up to @max_stack frames. Borrows @profile
 * and @binaries.
 */
void decoder_init(struct decoder *decoder, struct profile *profile, struct binaries *binaries,
		  u32 max_stack, notice_fn *on_notice);
void decoder_deinit(struct decoder *decoder);

/*
 * Decodes a @record that did not come from a ring into @sample, except for its CPU and fields.
 * Returns false if it is one of the profiler's samples.
 */
bool decoder_decode_record(struct decoder *decoder, const struct kflame_sample *record,
			   struct sample *sample);

/*
 * Decodes and releases the records in @ring, and calls @on_samples with each batch. Records that
 * arrive during the call remain in the ring.
 */
void decoder_drain(struct decoder *decoder, const struct ring *ring, on_samples_fn *on_samples,
		   void *context);

#endif
