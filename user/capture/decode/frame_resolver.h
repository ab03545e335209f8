/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Resolves raw frames, as the module encodes them, to the frames of a profile. Each is symbolized
 * once.
 */
#ifndef CAPTURE_DECODE_FRAME_RESOLVER_H
#define CAPTURE_DECODE_FRAME_RESOLVER_H

#include "base/error.h"
#include "capture/binaries/binaries.h"
#include "capture/decode/profiler_frames.h"
#include "profile/profile.h"
#include "elf/build_id.h"

struct frame_resolver {
	struct profile *profile;
	struct binaries *binaries;
	notice_fn *on_notice;
	ARRAY(u64) raw_frames; /* raw frames, indexed like the profile's frames */
	ARRAY(u8) roles; /* enum frame_role, indexed like the profile's frames */
	struct hash_index index; /* hash index of @raw_frames */
	void *functions; /* tsearch() tree of the resolved kernel functions, by address range */
	/* Raw frames that are about to be resolved, from the last to the first; only a hint. */
	const u64 *upcoming_frames;
	size_t upcoming_count;
	struct build_id kernel_id;
	u32 delivery_paths; /* enum delivery_path bits of the session's events */
};

/* Initializes @resolver to append to the frames of @profile. Borrows @profile and @binaries. */
void resolver_init(struct frame_resolver *resolver, struct profile *profile,
		   struct binaries *binaries, notice_fn *on_notice);
void resolver_deinit(struct frame_resolver *resolver);

/* Returns the raw frame for the root of a stack that was truncated for @reason. */
static inline u64 make_truncation_frame(enum truncation_reason reason)
{
	return KFLAME_FRAME_SYNTHETIC | reason;
}

/* Marks a raw frame that has only a label, such as a thread state. */
#define FRAME_TEXT_ONLY (KFLAME_FRAME_SYNTHETIC | 1ULL << 32)

/* Returns the raw frame whose label has the string ID @name. */
static inline u64 make_text_frame(u32 name)
{
	return FRAME_TEXT_ONLY | name;
}

/* Returns whether @raw_frame is an unsymbolized address in a process's generated code. */
static inline bool is_address_frame(u64 raw_frame)
{
	return (raw_frame & (KFLAME_FRAME_ADDRESS | KFLAME_FRAME_SYNTHETIC |
			     KFLAME_FRAME_KERNEL)) == KFLAME_FRAME_ADDRESS;
}

/* Implements resolver_get_frame_index() for a @raw_frame that is not in its first hash slot. */
u32 resolver_find_or_add_frame(struct frame_resolver *resolver, u64 raw_frame);
/*
 * Adds a frame at @address in the JIT function that starts at @start and has the string ID @name.
 * Assigns it a unique raw frame. Returns its index.
 */
u32 resolver_add_jit_frame(struct frame_resolver *resolver, u64 address, u64 start, u32 name);

static inline u32 hash_raw_frame(u64 raw_frame)
{
	return raw_frame * 0x9e3779b97f4a7c15ULL >> 32;
}

/* Returns the index of @raw_frame in the profile's frames, and symbolizes it if it is new. */
static __always_inline u32 resolver_get_frame_index(struct frame_resolver *resolver, u64 raw_frame)
{
	u32 index = hash_index_get_first(&resolver->index, hash_raw_frame(raw_frame));

	if (likely(index != HASH_INDEX_NOT_FOUND && resolver->raw_frames.items[index] == raw_frame))
		return index;
	return resolver_find_or_add_frame(resolver, raw_frame);
}

/* Returns whether the frame at index @frame may be the profiler's: see enum frame_role. */
static inline bool resolver_is_profiler_frame(const struct frame_resolver *resolver, u32 frame)
{
	return resolver->roles.items[frame] >= FIRST_PROFILER_ROLE;
}

#endif
