// SPDX-License-Identifier: GPL-2.0-or-later
/* Expands inlined functions into frames, and formats source locations. */
#include "profile/source_lines.h"

static u32 add_inline_level(struct profile *profile, struct frame frame, struct source source)
{
	frame.inlined = source.caller;
	if (frame.inlined)
		frame.name = source.function;
	frame.source = profile->sources.count;
	*array_push(&profile->sources) =
		(struct source){ .file = source.file, .line = source.line };
	*array_push(&profile->frames) = frame;
	return profile->frames.count - 1;
}

/* The consecutive frames that replace one frame, innermost first. */
struct expansion {
	u32 first_frame;
	u32 count;
};

static struct expansion expand_frame(struct profile *profile, u32 id)
{
	struct expansion expansion = { profile->frames.count, 0 };
	struct frame frame = profile->frames.items[id];

	if (!profile->sources.items[frame.source].caller)
		return (struct expansion){ id, 1 };
	for (u32 source = frame.source; source && expansion.count < MAX_INLINE_DEPTH;
	     source = profile->sources.items[source].caller) {
		/* End a chain that is too long with the outermost function. */
		if (expansion.count + 1 == MAX_INLINE_DEPTH)
			add_inline_level(profile, frame, (struct source){});
		else
			add_inline_level(profile, frame, profile->sources.items[source]);
		expansion.count++;
	}
	return expansion;
}

void sources_expand_inlines(struct profile *profile)
{
	size_t nr_frames = profile->frames.count, nr_stacks = profile->stacks.count;
	__cleanup_free struct expansion *expansions = XNEWVEC(struct expansion, nr_frames);
	__cleanup_free struct stack *old_stacks = profile->stacks.items;
	__cleanup_free u32 *stack_map = XCNEWVEC(u32, nr_stacks);

	for (size_t i = 0; i < nr_frames; i++)
		expansions[i] = expand_frame(profile, i);
	memset(&profile->stacks, 0, sizeof(profile->stacks));
	*array_push(&profile->stacks) = old_stacks[0];
	for (size_t i = 1; i < nr_stacks; i++) {
		struct expansion expansion = expansions[old_stacks[i].frame];

		stack_map[i] = stack_map[old_stacks[i].parent];
		while (expansion.count--) {
			*array_push(&profile->stacks) =
				(struct stack){ stack_map[i],
						expansion.first_frame + expansion.count };
			stack_map[i] = profile->stacks.count - 1;
		}
	}
	array_for_each(sample, &profile->samples)
		sample->stack = stack_map[sample->stack];
}

char *sources_format_location(const struct profile *profile, const struct frame *frame)
{
	const struct source *source = &profile->sources.items[frame->source];
	const struct object *object = &profile->objects.items[frame->object];

	if (source->line)
		return xasprintf("%s:%u", lbasename(profile_get_string(profile, source->file)),
				 source->line);
	if (object->kind == OBJECT_TRUNCATED)
		return xstrdup(TRUNCATED_NAME);
	if (frame->name && !frame->inlined)
		return xasprintf("%s+0x%llx", profile_get_string(profile, frame->name),
				 frame->offset - frame->start);
	return xasprintf("%s+0x%llx", profile_get_object_name(profile, object), frame->offset);
}

void sources_append_lines_to_names(struct profile *profile)
{
	array_for_each(frame, &profile->frames) {
		__cleanup_free char *line = NULL;
		__cleanup_free char *name = NULL;
		struct frame_name buffer;

		if (!profile->sources.items[frame->source].line)
			continue;
		line = sources_format_location(profile, frame);
		name = xasprintf("%s (%s)", profile_get_frame_name(profile, frame, &buffer), line);
		frame->name = strtab_intern(&profile->strings, name);
	}
}
