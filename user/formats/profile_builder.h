/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Builds a profile from another tool's file, deduplicating objects, frames, stacks and threads. */
#ifndef FORMATS_PROFILE_BUILDER_H
#define FORMATS_PROFILE_BUILDER_H

#include "profile/profile.h"

#define KERNEL_OBJECT "[kernel]"
#define PERF_KERNEL_OBJECT "[kernel.kallsyms]"

struct frame_use {
	u32 stack; /* 0 if the frame is in no stack */
	u32 parent; /* parent of @stack */
};

struct profile_builder {
	struct profile *profile;
	bool totals_only; /* see struct read_options */
	bool has_window; /* a sample has set the profile's start_time */
	struct hash_index objects;
	struct hash_index frames;
	struct hash_index stacks;
	struct hash_index threads;
	struct hash_index samples;
	u32 unnamed_objects[NR_OBJECT_KINDS]; /* by kind: pathless object id plus 1, or 0 */
	/* @stacks has only the stacks that are in neither of these arrays. */
	ARRAY(struct frame_use) first_uses; /* by frame: the first stack with it as the leaf */
	ARRAY(u32) first_callee; /* by stack: id of a child, or 0 */
};

/* Initializes @builder to add to the empty @profile. */
void builder_init(struct profile_builder *builder, struct profile *profile, bool totals_only);
void builder_deinit(struct profile_builder *builder);

/* Each of these returns the id of an equal entry in the profile, and adds one if there is none. */
u32 builder_intern_object(struct profile_builder *builder, const char *path, const char *build_id,
			  enum object_kind kind);
u32 builder_intern_frame(struct profile_builder *builder, struct frame frame);
u32 builder_intern_stack(struct profile_builder *builder, u32 parent, u32 frame);
u32 builder_intern_thread(struct profile_builder *builder, struct thread thread);

/* Returns the stack that extends @parent with the @count @frames, which are innermost first. */
u32 builder_push_frames(struct profile_builder *builder, u32 parent, const u32 *frames,
			size_t count);

/*
 * Returns the id of a frame that has only a name: the @length bytes of @text, in the syntax of
 * folded stacks. That includes "[truncated]" and the suffixes "_[k]" (kernel) and "_[j]" (JIT).
 */
u32 builder_intern_named_frame(struct profile_builder *builder, const char *text, size_t length);

/* Returns the id of the root frame for stacks that were truncated for @reason. */
u32 builder_intern_truncation_frame(struct profile_builder *builder, enum truncation_reason reason);

/*
 * Returns the id of the event with the string id @name and @unit, and adds it if it is new. Returns
 * -1 with an error set if that would exceed MAX_EVENTS.
 */
int builder_intern_event(struct profile_builder *builder, u32 name, enum unit unit);

/*
 * Adds @sample, and extends the profile's time window to include it. With @totals_only, merges it
 * into an equal sample if possible.
 */
void builder_add_sample(struct profile_builder *builder, const struct sample *sample);

/* Returns the kind of the object at @path, based on perf's names for kernel and JIT code. */
enum object_kind classify_object_path(const char *path);

/* Returns the unit of the sample periods of the perf event @name. */
enum unit get_event_unit(const char *name);

#endif
