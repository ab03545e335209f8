// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Parser for the header and frame lines of perf script. A thread name can look like any field, so a
 * header is parsed backward and forward from its least ambiguous field: the timestamp, or else the
 * event name. Field widths resolve any remaining ambiguity.
 */
#include "formats/text/script_line.h"

#define MAX_TOKENS 24
#define MAX_MARGIN_LINES 200
#define PERIOD_WIDTH 11 /* includes the leading space */
#define ADDRESS_WIDTH 17 /* includes the leading space */
#define TIME_DECIMALS 9
#define DEFAULT_TIME_DECIMALS 6
#define NO_CPU "[-01]" /* CPU field of a per-thread event that does not sample the CPU */

struct token_list {
	struct substring line;
	struct substring items[MAX_TOKENS];
	size_t count;
};

/* Returns the width of token @i, including the whitespace before it. */
static size_t get_field_width(const struct token_list *tokens, size_t i)
{
	return tokens->items[i].end - (i ? tokens->items[i - 1].end : tokens->line.start);
}

static bool parse_time(struct substring token, struct script_header *header)
{
	const char *point;
	u64 seconds, fraction;
	size_t decimals;

	if (token.end[-1] != ':' || !is_digit(*token.start))
		return false;
	point = memchr(token.start, '.', substring_get_length(token));
	if (!point ||
	    !substring_parse_number((struct substring){ token.start, point }, 10, &seconds) ||
	    !substring_parse_number((struct substring){ point + 1, token.end - 1 }, 10, &fraction))
		return false;
	decimals = token.end - point - 2;
	header->has_perf_precision = decimals == DEFAULT_TIME_DECIMALS || decimals == TIME_DECIMALS;
	for (; decimals < TIME_DECIMALS; decimals++)
		fraction *= 10;
	header->time = seconds * NSEC_PER_SEC + fraction;
	return decimals == TIME_DECIMALS;
}

static bool parse_id(struct substring token, u32 *id)
{
	u64 value = UINT32_MAX;

	if (!substring_equals(token, "-1") &&
	    (!substring_parse_number(token, 10, &value) || value > UINT32_MAX))
		return false;
	*id = value;
	return true;
}

static bool parse_thread(struct substring token, u32 *pid, u32 *tid)
{
	const char *slash = memchr(token.start, '/', substring_get_length(token));

	return parse_id((struct substring){ slash ? slash + 1 : token.start, token.end }, tid) &&
	       parse_id((struct substring){ token.start, slash ?: token.end }, pid);
}

static bool parse_cpu(struct substring token, u32 *cpu)
{
	return substring_starts_with(token, "[") && substring_ends_with(token, "]") &&
	       parse_id((struct substring){ token.start + 1, token.end - 1 }, cpu);
}

/* Returns whether token @i is a PID/TID or CPU field, which can follow the thread name. */
static bool is_thread_or_cpu(const struct token_list *tokens, size_t i)
{
	u32 id;

	return parse_thread(tokens->items[i], &id, &id) || parse_cpu(tokens->items[i], &id) ||
	       substring_equals(tokens->items[i], NO_CPU);
}

/*
 * Returns whether token @i is a padded address. A padded thread name such as "dd" is hexadecimal
 * too, but one column narrower.
 */
static bool is_address(const struct token_list *tokens, size_t i)
{
	u64 value;

	return get_field_width(tokens, i) >= ADDRESS_WIDTH &&
	       substring_parse_number(tokens->items[i], 16, &value);
}

/*
 * Returns whether @token is a field that -F misc or -F tod prints before the timestamp: "K",
 * "2025-01-31" or "14:02:00.123456".
 */
static bool is_misc_or_tod_field(struct substring token)
{
	size_t length = substring_get_length(token);

	if (length == 1)
		return strchr("KUHGgMESp", *token.start);
	return length >= strlen("14:02:00") && is_digit(*token.start) &&
	       (token.start[4] == '-' || token.start[2] == ':');
}

/* Parses the first @count tokens as "COMM PID/TID [CPU]", in which each field is optional. */
static void parse_thread_and_cpu(const struct token_list *tokens, size_t count,
				 struct script_header *header)
{
	size_t base_count = count;

	while (base_count && is_misc_or_tod_field(tokens->items[base_count - 1]))
		base_count--;
	if (base_count < count && base_count && is_thread_or_cpu(tokens, base_count - 1))
		count = base_count;
	header->has_cpu = count && parse_cpu(tokens->items[count - 1], &header->cpu);
	if (header->has_cpu || (count && substring_equals(tokens->items[count - 1], NO_CPU)))
		count--;
	header->has_thread =
		count && parse_thread(tokens->items[count - 1], &header->pid, &header->tid);
	if (header->has_thread)
		count--;
	else
		header->pid = header->tid = 0;
	if (count)
		header->comm =
			(struct substring){ tokens->items[0].start, tokens->items[count - 1].end };
}

static void parse_after_time(struct substring remaining, struct script_header *header)
{
	struct substring after_token = remaining, token = substring_pop_token(&after_token),
			 lookahead = after_token;
	bool is_before_event = substring_ends_with(substring_pop_token(&lookahead), ":");

	header->has_period = (is_before_event || token.end - remaining.start < ADDRESS_WIDTH) &&
			     substring_parse_number(token, 10, &header->period);
	if (header->has_period) {
		remaining = after_token;
		token = substring_pop_token(&after_token);
	}
	if (substring_ends_with(token, ":") &&
	    !substring_starts_with(token, SIDEBAND_RECORD_PREFIX)) {
		header->event = (struct substring){ token.start, token.end - 1 };
		remaining = after_token;
	}
	header->payload = remaining;
}

/* Returns the token index of the event name, or else of the address, or else the token count. */
static size_t find_event_index(const struct token_list *tokens)
{
	size_t last = tokens->count - 1;

	for (size_t i = 0; i < tokens->count; i++) {
		if (tokens->items[i].end[-1] == ':' &&
		    (i == last || (i && is_thread_or_cpu(tokens, i - 1)) ||
		     is_address(tokens, i + 1)))
			return i;
		if (is_address(tokens, i))
			return i;
	}
	return tokens->count;
}

static bool may_be_period(const struct token_list *tokens, size_t i)
{
	return get_field_width(tokens, i) >= PERIOD_WIDTH - !i ||
	       (i && is_thread_or_cpu(tokens, i - 1) &&
		(tokens->items[i - 1].end[-1] == ']' ||
		 substring_contains(tokens->items[i - 1], '/')));
}

static bool parse_without_time(const struct token_list *tokens, struct script_header *header)
{
	size_t end = find_event_index(tokens);
	bool has_event_or_address = end < tokens->count;

	if (has_event_or_address)
		header->payload.start = end ? tokens->items[end - 1].end : tokens->line.start;
	if (has_event_or_address && tokens->items[end].end[-1] == ':') {
		header->event =
			(struct substring){ tokens->items[end].start, tokens->items[end].end - 1 };
		header->payload.start = tokens->items[end].end;
	}
	header->has_period = end && may_be_period(tokens, end - 1) &&
			     substring_parse_number(tokens->items[end - 1], 10, &header->period);
	parse_thread_and_cpu(tokens, header->has_period ? end - 1 : end, header);
	return has_event_or_address;
}

bool script_parse_header(struct substring line, struct script_header *header)
{
	struct substring remaining = line, empty = { line.end, line.end };
	struct token_list tokens;

	*header = (struct script_header){ .comm = empty, .event = empty, .payload = empty };
	tokens.line = line;
	for (tokens.count = 0; tokens.count < MAX_TOKENS; tokens.count++) {
		struct substring token = substring_pop_token(&remaining);

		if (token.start == token.end)
			break;
		tokens.items[tokens.count] = token;
		if (parse_time(token, header)) {
			header->has_time = true;
			parse_thread_and_cpu(&tokens, tokens.count, header);
			parse_after_time(remaining, header);
			return true;
		}
	}
	header->time = 0;
	return tokens.count && parse_without_time(&tokens, header);
}

bool script_payload_is_frame(struct substring payload)
{
	struct substring remaining = payload, token = substring_pop_token(&remaining);
	u64 address;

	return substring_parse_number(token, 16, &address) &&
	       (token.end - payload.start >= ADDRESS_WIDTH || substring_ends_with(payload, ")"));
}

bool script_parse_frame(struct substring line, struct script_frame *frame)
{
	struct substring address = substring_pop_token(&line);

	if (substring_starts_with(address, "0x"))
		address.start += strlen("0x");
	if (!substring_parse_number(address, 16, &frame->address))
		return false;
	frame->symbol = substring_trim(line);
	frame->object = (struct substring){ line.start, line.start };
	if (substring_strip_bracketed(&frame->symbol, &frame->object)) {
		substring_strip_offset(&frame->object);
		if (substring_ends_with(frame->object, " (deleted)"))
			frame->object.end -= strlen(" (deleted)");
	}
	frame->offset = substring_strip_offset(&frame->symbol);
	return true;
}

bool script_frame_has_path(const struct script_frame *frame)
{
	return substring_starts_with(frame->object, "/") ||
	       substring_starts_with(frame->object, "[") ||
	       substring_equals(frame->object, "inlined");
}

bool script_is_source_line(struct substring line)
{
	return substring_starts_with(line, "  ") && !is_blank(line.start[2]);
}

struct substring script_strip_margin(struct substring line, size_t margin_length)
{
	for (; margin_length && line.start < line.end &&
	       (is_blank(*line.start) || *line.start == '>');
	     margin_length--)
		line.start++;
	return line;
}

/*
 * Returns the margin length that @line implies. perf never starts a line with ">", prints a tab or
 * a comment only in the first column, and starts only frame lines with a tab.
 */
static size_t infer_margin_length(struct substring line)
{
	struct substring text = script_strip_margin(line, SIZE_MAX),
			 prefix = { line.start, text.start };
	const char *tab = memrchr(prefix.start, '\t', substring_get_length(prefix));
	const char *quote = memrchr(prefix.start, '>', substring_get_length(prefix));
	struct script_header header;
	bool is_header;

	if (quote)
		return quote + 1 - line.start + (quote + 1 < line.end && quote[1] == ' ');
	if (substring_starts_with(text, "# "))
		return substring_get_length(prefix);
	if (!tab)
		return 0;
	is_header = script_parse_header((struct substring){ tab + 1, line.end }, &header) &&
		    (header.has_time || script_payload_is_frame(header.payload));
	return tab - line.start + is_header;
}

size_t script_find_margin(struct cursor head)
{
	size_t margin_length = 0, common_length = SIZE_MAX;
	struct substring line;

	for (int i = 0; i < MAX_MARGIN_LINES && common_length && read_head_line(&head, &line);
	     i++) {
		struct substring text = script_strip_margin(line, SIZE_MAX);

		if (!substring_get_length(text))
			continue;
		common_length = MIN(common_length, (size_t)(text.start - line.start));
		margin_length = MAX(margin_length, infer_margin_length(line));
	}
	return MIN(margin_length, common_length);
}
