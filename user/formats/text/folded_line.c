// SPDX-License-Identifier: GPL-2.0-or-later
/* Parsing of weights and frame separators in folded stacks, and the format probe. */
#include "formats/text/folded_line.h"

#include "base/decimal.h"
#include "formats/foreign_format.h"
#include "formats/format.h"

#define MAX_MANTISSA_DIGITS 30
#define MAX_EXPONENT 999
#define MAX_PROBED_LINES 1000
#define MAX_SINGLE_FRAME_TOKENS 3 /* a thread's name may have spaces */
#define MAX_TITLE_LINES 3

enum line_class {
	LINE_IGNORED,
	LINE_MULTI_FRAME,
	LINE_SINGLE_FRAME,
	LINE_OTHER_WEIGHTED, /* ends in a number, but may be a log line or a table row */
	LINE_UNWEIGHTED,
	NR_LINE_CLASSES
};

/* Parses the exponent in @text, which starts at the "e". awk prints large numbers as 1.5e+06. */
static bool parse_exponent(struct substring text, int *exponent)
{
	bool is_negative;
	u64 magnitude;

	if (*text.start != 'e' && *text.start != 'E')
		return false;
	text.start++;
	is_negative = substring_starts_with(text, "-");
	text.start += is_negative || substring_starts_with(text, "+");
	if (!substring_parse_number(text, 10, &magnitude) || magnitude > MAX_EXPONENT)
		return false;
	*exponent = is_negative ? -(int)magnitude : (int)magnitude;
	return true;
}

/*
 * Parses a weight with a fraction or an exponent, and returns false if it is invalid or too large.
 * It is exact to MAX_DECIMALS decimals, whereas a double would round large counts.
 */
static bool parse_real_weight(struct substring text, struct folded_weight *weight)
{
	bool has_point = false, has_digit = false;
	int digit_count = 0, exponent = 0;
	__uint128_t mantissa = 0, scaled;
	s64 decimals = 0;

	for (; text.start < text.end; text.start++) {
		if (*text.start == '.' && !has_point) {
			has_point = true;
			continue;
		}
		if (!is_digit(*text.start))
			break;
		has_digit = true;
		if (digit_count == MAX_MANTISSA_DIGITS) {
			decimals -= !has_point;
			continue;
		}
		mantissa = mantissa * 10 + (*text.start - '0');
		digit_count += mantissa != 0;
		decimals += has_point;
	}
	if (!has_digit || (text.start < text.end && !parse_exponent(text, &exponent)))
		return false;
	scaled = scale_by_power_of_ten(mantissa, MAX_DECIMALS - decimals + exponent);
	*weight = (struct folded_weight){ scaled / NSEC_PER_SEC, scaled % NSEC_PER_SEC,
					  mantissa && !scaled };
	return scaled / NSEC_PER_SEC <= UINT64_MAX;
}

bool folded_strip_weight(struct substring *text, struct folded_weight *weight)
{
	struct substring token = { text->end, text->end };

	while (token.start > text->start && token.start[-1] != ' ' && token.start[-1] != '\t' &&
	       token.start[-1] != ';')
		token.start--;
	*weight = (struct folded_weight){};
	if (token.start == text->start || token.start[-1] == ';' ||
	    (!substring_parse_number(token, 10, &weight->integer) &&
	     !parse_real_weight(token, weight)))
		return false;
	*text = substring_trim_end((struct substring){ text->start, token.start });
	return true;
}

bool folded_is_ignored(struct substring line)
{
	struct folded_weight weight;

	if (!substring_get_length(line))
		return true;
	return *line.start == '#' && !substring_contains(line, ';') &&
	       (substring_starts_with(line, "# ") || !folded_strip_weight(&line, &weight));
}

/* The semicolon in a Rust array type, such as "[T; 4]", is not a frame separator. */
const char *folded_scan_frame_end(const char *frame, const char *end)
{
	const char *scanned = frame, *cursor = frame;
	long bracket_depth = 0;

	for (; (cursor = memchr(cursor, ';', end - cursor)); cursor++) {
		if (cursor + 1 == end || cursor[1] != ' ')
			return cursor;
		for (; scanned < cursor; scanned++)
			bracket_depth += (*scanned == '[') - (*scanned == ']');
		if (bracket_depth <= 0)
			return cursor;
	}
	return end;
}

/*
 * Returns whether @stack has a semicolon between frames. Ignores one followed by a space, as in
 * prose and source code, and one inside an ANSI color escape.
 */
static bool has_frame_separator(struct substring stack)
{
	bool is_in_escape = false;

	for (const char *cursor = stack.start; cursor + 1 < stack.end; cursor++) {
		if (*cursor == ';' && !is_in_escape && cursor[1] != ' ')
			return true;
		is_in_escape =
			*cursor == '\033' ||
			(is_in_escape && (*cursor == '[' || *cursor == ';' || is_digit(*cursor)));
	}
	return false;
}

static enum line_class classify_line(struct substring line)
{
	struct folded_weight weight;

	if (folded_is_ignored(line))
		return LINE_IGNORED;
	if (!folded_strip_weight(&line, &weight))
		return LINE_UNWEIGHTED;
	if (substring_ends_with(line, " ="))
		return LINE_OTHER_WEIGHTED;
	if (has_frame_separator(line))
		return LINE_MULTI_FRAME;
	folded_strip_weight(&line, &weight);
	return substring_is_frame_name(line, MAX_SINGLE_FRAME_TOKENS) ? LINE_SINGLE_FRAME :
									LINE_OTHER_WEIGHTED;
}

bool folded_probe(struct cursor head)
{
	size_t counts[NR_LINE_CLASSES] = {}, line_count = 0, stack_count, mismatch_count;
	bool is_partial = cursor_get_remaining(&head) == FORMAT_HEAD_SIZE;
	struct cursor remaining = head;
	struct substring line;

	while (line_count < MAX_PROBED_LINES && read_head_line(&remaining, &line) &&
	       (cursor_get_remaining(&remaining) || !is_partial)) {
		enum line_class class = classify_line(line);

		counts[class]++;
		line_count += class != LINE_IGNORED;
	}
	stack_count = counts[LINE_MULTI_FRAME] + counts[LINE_SINGLE_FRAME];
	mismatch_count = line_count - stack_count;
	if (counts[LINE_MULTI_FRAME] > mismatch_count)
		return true;
	/* Any list of names and numbers parses as single frames, so allow few mismatches. */
	if (line_count && (stack_count + !!counts[LINE_MULTI_FRAME] <= mismatch_count ||
			   mismatch_count > MAX_TITLE_LINES + stack_count / 10))
		return false;
	return !foreign_format_find_text(head);
}

u64 folded_find_first_mismatch(struct cursor head)
{
	struct substring line;

	for (u64 line_number = 1; read_head_line(&head, &line); line_number++) {
		if (classify_line(line) >= LINE_OTHER_WEIGHTED)
			return line_number;
	}
	return 1;
}
