/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes samples in the text format of perf script. */
#ifndef FORMATS_TEXT_SCRIPT_WRITER_H
#define FORMATS_TEXT_SCRIPT_WRITER_H

#include <stdio.h>

#include "profile/selection.h"

enum script_field {
	FIELD_COMM,
	FIELD_PID,
	FIELD_TID,
	FIELD_CPU,
	FIELD_TIME,
	FIELD_PERIOD,
	FIELD_EVENT,
	FIELD_IP,
	FIELD_SYM,
	FIELD_SYMOFF,
	FIELD_DSO,
	FIELD_SRCLINE,
	FIELD_TRACE,
	NR_SCRIPT_FIELDS
};

#define FIELD_BIT(field) (1U << (field))
#define SCRIPT_DEFAULT_FIELDS \
	(FIELD_BIT(NR_SCRIPT_FIELDS) - 1 - FIELD_BIT(FIELD_PID) - FIELD_BIT(FIELD_SRCLINE))

struct script_options {
	u32 fields; /* FIELD_BIT() mask of the fields to print */
	u32 named_fields; /* mask of the explicitly requested fields, which the input must have */
	u64 max_stack; /* maximum frames for each sample, or 0 for no limit */
	bool nanoseconds; /* print timestamps with 9 decimals instead of 6 */
	bool header; /* print the profile's metadata first */
	bool mappings; /* print a PERF_RECORD_MMAP2 line when a process first uses an object */
	bool leaf_only; /* print each sample on one line, with only its leaf frame */
};

/*
 * Writes the samples of all events in @selection to @out in timestamp order, formatted according
 * to @options. Returns 0, or -1 with an error set if a requested field is missing or cannot be
 * formatted, or if the weights are not integers.
 */
int script_write(FILE *out, const struct selection *selection,
		 const struct script_options *options);

#endif
