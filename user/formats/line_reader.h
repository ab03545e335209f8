/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Substrings (struct substring) and line-by-line input for the text format readers. */
#ifndef FORMATS_LINE_READER_H
#define FORMATS_LINE_READER_H

#include "formats/input.h"
#include "profile/profile.h"

/* A substring from @start to just before @end. It is not NUL-terminated. */
struct substring {
	const char *start;
	const char *end;
};

static inline size_t substring_get_length(struct substring substring)
{
	return substring.end - substring.start;
}

static inline bool is_blank(char c)
{
	return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline struct substring substring_trim_end(struct substring substring)
{
	while (substring.end > substring.start && is_blank(substring.end[-1]))
		substring.end--;
	return substring;
}

static inline struct substring substring_trim(struct substring substring)
{
	while (substring.start < substring.end && is_blank(*substring.start))
		substring.start++;
	return substring_trim_end(substring);
}

static inline bool substring_contains(struct substring substring, char c)
{
	return memchr(substring.start, c, substring_get_length(substring));
}

static inline bool substring_starts_with(struct substring substring, const char *text)
{
	return substring_get_length(substring) >= strlen(text) &&
	       !memcmp(substring.start, text, strlen(text));
}

static inline bool substring_ends_with(struct substring substring, const char *text)
{
	return substring_get_length(substring) >= strlen(text) &&
	       !memcmp(substring.end - strlen(text), text, strlen(text));
}

static inline bool substring_equals(struct substring substring, const char *text)
{
	return substring_get_length(substring) == strlen(text) &&
	       substring_starts_with(substring, text);
}

/*
 * Parses all of @substring into @value, in @base 10 or 16 (lowercase). Returns false if @substring
 * is empty, has any other character, or overflows 64 bits.
 */
bool substring_parse_number(struct substring substring, unsigned int base, u64 *value);

/* Removes and returns the first whitespace-delimited token of @substring; empty if there is none.
 */
struct substring substring_pop_token(struct substring *substring);

/* Removes a suffix such as "+0x1f" from @substring and returns its value, or 0 if there is none. */
u64 substring_strip_offset(struct substring *substring);

/*
 * Removes the suffix " (TEXT)" from @substring, and sets @text to TEXT, which may contain nested
 * parentheses. Returns false if there is no such suffix.
 */
bool substring_strip_bracketed(struct substring *substring, struct substring *text);

/*
 * Returns whether @substring is plausible as the name of a function or thread, rather than prose, a
 * log line or a table row. It may have @max_token_count tokens outside brackets, or one more if it
 * contains brackets.
 */
bool substring_is_frame_name(struct substring substring, size_t max_token_count);

static inline u32 substring_intern(struct strtab *table, struct substring substring)
{
	return strtab_intern_n(table, substring.start, substring_get_length(substring));
}

/*
 * Consumes the next line of the in-memory text @head, and sets @line to it, trimmed as by
 * line_reader_run(). Returns false if @head is empty.
 */
bool read_head_line(struct cursor *head, struct substring *line);

struct line_reader {
	const char *expected; /* description of a valid line for messages: "a folded stack" */
	u64 line_number; /* number of the current line, from 1 */
	u64 nr_skipped;
	u64 first_skipped_line;
};

/*
 * Calls @handle_line for each line of @input, without any byte order mark or trailing whitespace.
 * Stops if it returns nonzero. Returns 0, or -1 with an error that has the line number.
 */
int line_reader_run(struct line_reader *reader, struct input *input,
		    int (*handle_line)(void *context, struct substring line), void *context);

/* Counts line @line_number as invalid, for line_reader_report_skipped(). */
static inline void line_reader_skip_line(struct line_reader *reader, u64 line_number)
{
	if (!reader->nr_skipped++)
		reader->first_skipped_line = line_number;
}

/*
 * Adds a warning to @profile if any lines were skipped. Returns 0, or -1 with an error set if
 * @valid_line_count is 0 or less than the number of skipped lines.
 */
int line_reader_report_skipped(const struct line_reader *reader, struct profile *profile,
			       u64 valid_line_count);

#endif
