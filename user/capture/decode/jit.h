/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Symbolizes JIT frames. The module reports them as virtual addresses, whose meaning depends on the
 * process and the time, so each stack that contains one is replaced by a stack of named frames.
 */
#ifndef CAPTURE_DECODE_JIT_H
#define CAPTURE_DECODE_JIT_H

#include "capture/decode/stack_trie.h"

struct jit {
	struct stack_trie *trie;
	bool may_attach; /* attaching to JVMs is permitted */
	ARRAY(struct jit_process *) processes;
	ARRAY(struct jit_frame {
		u64 address;
		u64 start; /* start address of its function */
		u32 name; /* string ID; 0 if it is unnamed, or NO_NAME if its name was retracted */
		u32 process; /* its process's serial number while it is unnamed, else 0 */
		u64 raw_frame;
		u64 last_time; /* time of the latest sample that looked it up, in ns */
		u32 last_version; /* version of the JVM map that last named it */
	})
	frames;
	struct hash_index frame_index;
	ARRAY(struct jit_memo {
		u32 version;
		u32 stack;
	})
	memos; /* indexed by stack: its most recent replacement */
	ARRAY(u64) raw_frames; /* buffer for rebuilding a stack */
	u32 last_serial; /* last value assigned as a serial number or version */
	u32 refresh_epoch; /* a process's maps are refreshed at most once per epoch */
	u64 last_poll_time; /* CLOCK_MONOTONIC, in ns */
	ARRAY(char *) advice; /* notices about unnamed frames and truncated stacks */
};

void jit_init(struct jit *jit, struct stack_trie *trie);
void jit_deinit(struct jit *jit);

/* Makes the next sample of each process refresh its maps. Call before reading a ring. */
static inline void jit_advance_epoch(struct jit *jit)
{
	jit->refresh_epoch++;
}

/* Returns the stack of @sample with its JIT addresses replaced by named frames. */
u32 jit_symbolize_stack(struct jit *jit, const struct sample *sample);

/* Names frames whose symbols arrived late, and removes exited processes. Call after each drain. */
void jit_poll_maps(struct jit *jit);
/* Reads the maps of every process a last time, removes it, and completes @jit->advice. */
void jit_finish(struct jit *jit);

#endif
