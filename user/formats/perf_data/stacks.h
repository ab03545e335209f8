/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Converts a perf sample's callchain, branch stack or user stack copy to frames. */
#ifndef FORMATS_PERF_DATA_STACKS_H
#define FORMATS_PERF_DATA_STACKS_H

#include "formats/perf_data/binaries.h"
#include "formats/perf_data/events.h"
#include "formats/perf_data/tasks.h"

struct perf_stacks {
	struct perf_binaries *binaries;
	perf_address_space kernel_space;
	u32 unknown_binaries[2]; /* binaries for unmapped addresses: [0] user, [1] kernel */
	bool is_foreign_arch; /* the file was recorded on another architecture */
	ARRAY(u32) frames; /* innermost first */
	u64 cookie; /* nonzero if the user callchain is deferred to a later record */
};

void perf_stacks_init(struct perf_stacks *stacks, struct perf_binaries *binaries);
void perf_stacks_deinit(struct perf_stacks *stacks);

/*
 * Appends the frames of @callchain to @stacks->frames, resolving user addresses in @space.
 * @in_kernel is the mode until the first PERF_CONTEXT_* marker.
 */
void perf_stacks_add_callchain(struct perf_stacks *stacks, const perf_address_space *space,
			       struct cursor callchain, bool in_kernel);

/* Replaces @stacks->frames with the frames of @sample, resolving user addresses in @space. */
void perf_stacks_read_sample(struct perf_stacks *stacks, const perf_address_space *space,
			     const struct perf_sample *sample, bool in_kernel);

#endif
