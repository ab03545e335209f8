// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Format probe for perf script text. The parser accepts any selection of fields, and therefore much
 * unrelated text, so a line matches here only if it has a feature that is specific to perf.
 */
#include "formats/text/script_line.h"

#define MAX_PROBED_LINES 200
#define MIN_ADDRESS_DIGITS 12
#define TAB_ADDRESS_WIDTH 17 /* width of "\t%16lx" */
#define MAX_FIELD_ADDRESS_WIDTH 18 /* width of " %16lx" plus the previous field's space */

/*
 * Returns whether @symbol ends in a decimal offset, as in bpftrace's "perf" stack mode, which
 * otherwise has the same layout.
 */
static bool has_decimal_offset(struct substring symbol)
{
	const char *plus = memrchr(symbol.start, '+', substring_get_length(symbol));
	u64 offset;

	return plus &&
	       substring_parse_number((struct substring){ plus + 1, symbol.end }, 10, &offset);
}

/*
 * Returns whether @address is in a range where Linux maps programs, libraries or the kernel. This
 * excludes most hashes and IDs, which are hexadecimal too.
 */
static bool is_typical_address(struct substring address)
{
	return substring_get_length(address) >= MIN_ADDRESS_DIGITS &&
	       (substring_starts_with(address, "ffff") || substring_starts_with(address, "7f") ||
		substring_starts_with(address, "55") || substring_starts_with(address, "aaaa"));
}

/*
 * Returns whether @text is a frame with an object path, a plausible symbol name, or an address
 * padded to perf's column width.
 */
static bool is_perf_frame(struct substring text)
{
	struct substring remaining = text, address = substring_pop_token(&remaining);
	size_t width = address.end - text.start;
	struct script_frame frame;
	u64 decimal;

	if (substring_starts_with(address, "0x") || !script_parse_frame(text, &frame) ||
	    has_decimal_offset(frame.symbol))
		return false;
	if (script_frame_has_path(&frame))
		return true;
	if (substring_starts_with(remaining, "  "))
		return false;
	if ((frame.offset || is_typical_address(address)) &&
	    substring_is_frame_name(frame.symbol, 1))
		return true;
	if (width < TAB_ADDRESS_WIDTH || width > MAX_FIELD_ADDRESS_WIDTH)
		return false;
	/* Tables have right-aligned decimal numbers. */
	return *text.start == '\t' || frame.offset ||
	       !substring_parse_number(address, 10, &decimal);
}

/*
 * Returns whether @name looks like a perf event: a tracepoint or a modifier (with a colon), a PMU
 * event (with a slash), or a generic event.
 */
static bool is_perf_event_name(struct substring name)
{
	static const char *const substrings[] = { ":",	     "/",	  "cycles",  "instructions",
						  "-clock",  "faults",	  "cache-",  "branch",
						  "-loads",  "-stores",	  "-misses", "-switches",
						  "off-cpu", "migrations" };

	if (!substring_get_length(name) || is_digit(*name.start))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(substrings); i++) {
		if (memmem(name.start, substring_get_length(name), substrings[i],
			   strlen(substrings[i])))
			return true;
	}
	return false;
}

static bool is_perf_header(const struct script_header *header)
{
	struct substring payload = substring_trim(header->payload);
	bool has_event = substring_get_length(header->event);
	bool has_perf_event = is_perf_event_name(header->event);

	if (is_perf_frame(header->payload) ||
	    substring_starts_with(payload, SIDEBAND_RECORD_PREFIX))
		return true;
	if (!header->has_time)
		return has_perf_event &&
		       (header->has_thread || header->has_period || !substring_get_length(payload));
	if (has_perf_event)
		return header->has_thread || header->has_period || header->has_perf_precision;
	if (!substring_get_length(payload))
		return header->has_perf_precision || (has_event && header->has_thread);
	/* ftrace joins the thread's name and ID with a dash, so its lines have no thread here. */
	return header->has_perf_precision && header->has_thread &&
	       (header->has_cpu || header->has_period || substring_contains(payload, '='));
}

struct probe_state {
	size_t match_count;
	size_t mismatch_count;
	bool has_header;
	bool has_indented_frame;
	bool is_in_sample; /* all lines since the last perf header were frames */
	bool is_after_frame;
	bool is_after_mismatch;
	bool is_after_named_address; /* the previous line is a mismatch that parses as a frame */
	bool is_after_time; /* the previous line is a mismatch that has a time */
};

static void probe_line(struct probe_state *state, struct substring line)
{
	struct probe_state previous = *state;
	struct script_header header;
	struct script_frame frame;

	script_parse_header(line, &header);
	state->is_after_mismatch = state->is_after_time = false;
	/* A thread ID in the first column is hexadecimal too, but a frame follows it. */
	if (!header.has_time && !(header.has_thread && is_perf_frame(header.payload)) &&
	    (is_perf_frame(line) || ((previous.is_in_sample || previous.is_after_time) &&
				     script_parse_frame(line, &frame)))) {
		/* Any line before a frame is a header: it may have only a thread name. */
		state->mismatch_count -= previous.is_after_mismatch;
		state->match_count++;
		state->is_after_frame = true;
		state->is_in_sample |= previous.is_after_mismatch;
		state->has_header |= previous.is_after_mismatch && !previous.is_after_named_address;
		state->has_indented_frame |= is_blank(*line.start);
	} else if (is_perf_header(&header)) {
		state->match_count++;
		state->is_in_sample = state->has_header = true;
		state->is_after_frame = script_payload_is_frame(header.payload);
	} else if (previous.is_after_frame && script_is_source_line(line)) {
		state->is_after_frame = false;
	} else {
		state->mismatch_count++;
		state->is_in_sample = state->is_after_frame = false;
		state->is_after_mismatch = true;
		state->is_after_time = header.has_time && header.has_thread;
		state->is_after_named_address = !header.has_thread && !header.has_time &&
						script_parse_frame(line, &frame) &&
						substring_is_frame_name(frame.symbol, 1);
	}
}

bool script_probe(struct cursor head)
{
	size_t margin_length = script_find_margin(head);
	struct probe_state state = {};
	struct substring line;

	for (int count = 0; count < MAX_PROBED_LINES && read_head_line(&head, &line);) {
		line = script_strip_margin(line, margin_length);
		if (substring_get_length(line) && *line.start != '#') {
			probe_line(&state, line);
			count++;
		}
	}
	/* Without headers or indentation, the start of a sample cannot be identified. */
	return (state.has_header || state.has_indented_frame) &&
	       state.match_count >= state.mismatch_count;
}
