// SPDX-License-Identifier: GPL-2.0-or-later
/* Parsing helpers for struct substring, and the line loop of the text format readers. */
#include "formats/line_reader.h"

#include <ctype.h>
#include <endian.h>

#include "base/error.h"

#define MAX_LINE_LENGTH (64U << 20)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define EACH_BYTE(value) (0x0101010101010101ULL * (value))

/* Returns the value of the lowercase hexadecimal digit @c, or 16 if it is not one. */
static unsigned int get_digit_value(char c)
{
	if (is_digit(c))
		return c - '0';
	return c >= 'a' && c <= 'f' ? c - 'a' + 10 : 16;
}

/* Parses the 8 lowercase hexadecimal digits at @text at once. Returns false if one is invalid. */
static bool parse_hex_word(const char *text, u64 *value)
{
	u64 chars, letters, digits;

	memcpy(&chars, text, sizeof(chars));
	chars = be64toh(chars);
	letters = chars >> 6 & EACH_BYTE(1);
	digits = ((chars & EACH_BYTE(0xf)) + 9 * letters) & EACH_BYTE(0xf);
	/* The text is valid if it equals the result of formatting the digits. */
	letters = (digits + EACH_BYTE(16 - 10)) >> 4 & EACH_BYTE(1);
	if (digits + EACH_BYTE('0') + ('a' - '0' - 10) * letters != chars)
		return false;
	digits = (digits | digits >> 4) & 0x00ff00ff00ff00ff;
	digits = (digits | digits >> 8) & 0x0000ffff0000ffff;
	*value = (u32)(digits | digits >> 16);
	return true;
}

bool substring_parse_number(struct substring substring, unsigned int base, u64 *value)
{
	u64 number = 0, low_half;

	/* Fast path for a kernel address, which each line of kallsyms has. */
	if (base == 16 && substring_get_length(substring) == 2 * sizeof(u64)) {
		if (!parse_hex_word(substring.start, &number) ||
		    !parse_hex_word(substring.start + sizeof(u64), &low_half))
			return false;
		*value = number << 32 | low_half;
		return true;
	}
	for (const char *cursor = substring.start; cursor < substring.end; cursor++) {
		unsigned int digit = get_digit_value(*cursor);

		if (digit >= base || ckd_mul(&number, number, base) ||
		    ckd_add(&number, number, digit))
			return false;
	}
	*value = number;
	return substring.start < substring.end;
}

struct substring substring_pop_token(struct substring *substring)
{
	struct substring token = { substring->start };

	while (token.start < substring->end && is_blank(*token.start))
		token.start++;
	for (token.end = token.start; token.end < substring->end && !is_blank(*token.end);)
		token.end++;
	substring->start = token.end;
	return token;
}

u64 substring_strip_offset(struct substring *substring)
{
	struct substring digits = { substring->end, substring->end };
	u64 offset;

	while (digits.start > substring->start && get_digit_value(digits.start[-1]) < 16)
		digits.start--;
	if (!substring_ends_with((struct substring){ substring->start, digits.start }, "+0x") ||
	    !substring_parse_number(digits, 16, &offset))
		return 0;
	substring->end = digits.start - strlen("+0x");
	return offset;
}

bool substring_strip_bracketed(struct substring *substring, struct substring *text)
{
	const char *cursor = substring->end;
	size_t depth = 0;

	if (!substring_ends_with(*substring, ")"))
		return false;
	/* A path may have an unmatched ")", so " (/" also ends the search. */
	do {
		cursor--;
		depth += (*cursor == ')') - (*cursor == '(');
	} while (cursor > substring->start && depth &&
		 (cursor[0] != '(' || cursor[1] != '/' || cursor[-1] != ' '));
	if (*cursor != '(' || (cursor > substring->start && cursor[-1] != ' '))
		return false;
	*text = (struct substring){ cursor + 1, substring->end - 1 };
	*substring = substring_trim_end((struct substring){ substring->start, cursor });
	return true;
}

static bool starts_with_timestamp(struct substring substring)
{
	const char *cursor = substring.start + substring_starts_with(substring, "[");

	if (cursor == substring.end || !is_digit(*cursor))
		return false;
	while (cursor < substring.end && is_digit(*cursor))
		cursor++;
	return cursor + 1 < substring.end && strchr(":-/.", *cursor) && is_digit(cursor[1]);
}

bool substring_is_frame_name(struct substring substring, size_t max_token_count)
{
	bool has_letter = false, has_bracket = false, is_operator;
	size_t token_count = 1, depth = 0;

	substring = substring_trim(substring);
	if (!substring_get_length(substring) || strchr(":,", substring.end[-1]) ||
	    starts_with_timestamp(substring))
		return false;
	is_operator = memmem(substring.start, substring_get_length(substring), "operator",
			     strlen("operator"));
	for (const char *cursor = substring.start; cursor < substring.end; cursor++) {
		has_letter |= isalpha((u8)*cursor) || !isascii(*cursor);
		if (strchr("([<", *cursor) && (cursor == substring.start || cursor[-1] != '\033')) {
			has_bracket = true;
			depth++;
		} else if (depth) {
			depth -= !!strchr(")]>", *cursor);
		} else if (!is_operator && strchr(",=|\t", *cursor)) {
			return false;
		} else if (*cursor == ' ') {
			if (cursor[1] == ' ' || cursor[-1] == ':')
				return false;
			token_count += !strchr("([", cursor[1]);
		}
	}
	return has_letter && token_count <= max_token_count + has_bracket;
}

/*
 * Strips a byte order mark and trailing whitespace. Any line can start with the mark, because files
 * may have been concatenated.
 */
static struct substring trim_line(struct cursor bytes)
{
	struct substring line = { (const char *)bytes.position, (const char *)bytes.end };

	if (unlikely(substring_starts_with(line, BYTE_ORDER_MARK)))
		line.start += strlen(BYTE_ORDER_MARK);
	return substring_trim_end(line);
}

bool read_head_line(struct cursor *head, struct substring *line)
{
	const u8 *newline = memchr(head->position, '\n', cursor_get_remaining(head));

	if (!cursor_get_remaining(head))
		return false;
	*line = trim_line((struct cursor){ head->position, newline ?: head->end });
	head->position = newline ? newline + 1 : head->end;
	return true;
}

int line_reader_run(struct line_reader *reader, struct input *input,
		    int (*handle_line)(void *context, struct substring line), void *context)
{
	for (reader->line_number = 1;; reader->line_number++) {
		struct cursor bytes;
		int result = input_read_line(input, MAX_LINE_LENGTH, &bytes);
		struct substring line;

		if (result <= 0)
			return result ? fail("line %llu is longer than %u MiB", reader->line_number,
					     MAX_LINE_LENGTH >> 20) :
					0;
		line = trim_line(bytes);
		if (reader->line_number == 1 && substring_contains(line, '\r'))
			return fail(
				"line 1: it has a carriage return with no line feed: use LF or CRLF");
		if (handle_line(context, line))
			return fail("line %llu: %s", reader->line_number, error_get_message());
	}
}

int line_reader_report_skipped(const struct line_reader *reader, struct profile *profile,
			       u64 valid_line_count)
{
	if (reader->nr_skipped > valid_line_count)
		return fail("line %llu is not %s, and most other lines are invalid too",
			    reader->first_skipped_line, reader->expected);
	if (!valid_line_count)
		return fail("it contains only blank lines or comments");
	if (reader->nr_skipped)
		profile_add_warning(profile, "line %llu is not %s; lines skipped: %llu",
				    reader->first_skipped_line, reader->expected,
				    reader->nr_skipped);
	return 0;
}
