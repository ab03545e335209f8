// SPDX-License-Identifier: GPL-2.0-or-later
/* Filters the preloaded library's frames out of stacks, and caches the result by stack. */
#include "capture/source/preload_frames.h"

/* Returns stack @id without the library's frames. Its parent has a lower index, so is cached. */
static struct filtered_stack filter_stack(struct preload_frames *frames, u32 id)
{
	struct decoder *decoder = frames->decoder;
	const struct profile *profile = decoder->resolver.profile;
	struct stack stack = profile->stacks.items[id];
	const struct object *object =
		&profile->objects.items[profile->frames.items[stack.frame].object];
	struct filtered_stack result = frames->stacks.items[stack.parent];
	u64 raw_frame = decoder->resolver.raw_frames.items[stack.frame];

	if (!strcmp(profile_get_object_name(profile, object), PRELOAD_LIBRARY))
		return (struct filtered_stack){ result.stack, true };
	if (!(raw_frame & KFLAME_FRAME_KERNEL))
		result.ends_in_library = false;
	result.stack = result.stack == stack.parent ?
			       id :
			       stack_trie_intern(&decoder->trie, result.stack, &raw_frame, 1);
	return result;
}

bool preload_frames_filter(struct preload_frames *frames, struct sample *sample, bool is_report)
{
	struct filtered_stack filtered;

	while (frames->stacks.count <= sample->stack) {
		filtered = frames->stacks.count ? filter_stack(frames, frames->stacks.count) :
						  (struct filtered_stack){};
		*array_push(&frames->stacks) = filtered;
	}
	filtered = frames->stacks.items[sample->stack];
	sample->stack = filtered.stack;
	/* Keep the samples of an interrupt, which is unrelated to the code that it interrupts. */
	if (!filtered.ends_in_library || is_report ||
	    (sample->context & CONTEXT_MASK) == CONTEXT_SOFTIRQ ||
	    (sample->context & CONTEXT_MASK) == CONTEXT_HARDIRQ)
		return true;
	frames->decoder->profiler_samples[sample->event]++;
	return false;
}
