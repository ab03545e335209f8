/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The syntax of the lines that perf script prints, for any selection of fields (-F). */
#ifndef FORMATS_TEXT_SCRIPT_LINE_H
#define FORMATS_TEXT_SCRIPT_LINE_H

#include "formats/line_reader.h"

/* Prefix of the records that --show-mmap-events and similar options print. */
#define SIDEBAND_RECORD_PREFIX "PERF_RECORD_"

/* "COMM PID/TID [CPU] TIME: PERIOD EVENT: PAYLOAD" */
struct script_header {
	struct substring comm;
	struct substring event;
	struct substring payload; /* a tracepoint's fields, or the only frame */
	u64 time;
	u64 period;
	u32 pid;
	u32 tid;
	u32 cpu;
	bool has_thread;
	bool has_cpu;
	bool has_time;
	bool has_perf_precision; /* the time has 6 or 9 decimals */
	bool has_period;
};

/* "ADDRESS SYMBOL+0xOFFSET (OBJECT)" */
struct script_frame {
	u64 address;
	u64 offset;
	struct substring symbol;
	struct substring object;
};

/*
 * Parses @line into @header. Returns whether it has a timestamp, an event name or an address.
 * @header is filled in either case, because any text is valid as a thread name.
 */
bool script_parse_header(struct substring line, struct script_header *header);
/* Parses @line into @frame. Returns false if it does not start with a hexadecimal address. */
bool script_parse_frame(struct substring line, struct script_frame *frame);

/* Returns whether a header's @payload is a frame. */
bool script_payload_is_frame(struct substring payload);

/* Returns whether the object of @frame is a path, a name in square brackets, or "inlined". */
bool script_frame_has_path(const struct script_frame *frame);

/* Returns whether @line has the two-space indentation of -F srcline output. */
bool script_is_source_line(struct substring line);

/* Returns the length of the indentation or ">" quoting that was added to every line of @head. */
size_t script_find_margin(struct cursor head);

/* Returns @line without a margin of at most @margin_length bytes. */
struct substring script_strip_margin(struct substring line, size_t margin_length);

/* Returns whether @head, the start of an input, looks like perf script text. */
bool script_probe(struct cursor head);

#endif
