/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The callback through which CFI, PLT stubs and Go's pclntab emit unwind table rows. */
#ifndef UNWIND_ROW_SINK_H
#define UNWIND_ROW_SINK_H

#include "base/base.h"
#include "uapi/kflame_unwind.h"

/* Receives one row: @rule applies from the file offset @offset on. Offsets only increase. */
typedef void row_fn(void *context, u64 offset, const struct kflame_rule *rule);

/* A request for the rows of the function at file offset @start that begin before @end. */
struct row_sink {
	u64 start;
	u64 end;
	row_fn *add_row;
	void *context; /* passed to @add_row */
	bool needs_last_row_only; /* the rows before the last may be omitted */
};

#endif
