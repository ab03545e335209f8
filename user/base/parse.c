// SPDX-License-Identifier: GPL-2.0-or-later
/* Parsers for the numbers, sizes and lists in option values. */
#include "base/parse.h"

#include <ctype.h>
#include <errno.h>

#include "base/error.h"

int parse_number(const char *text, u64 min, u64 max, u64 *value)
{
	char *end;

	errno = 0;
	*value = strtoull(text, &end, 10);
	if (!isdigit((u8)text[0]) || *end || errno || *value < min || *value > max)
		return fail("'%s' is not an integer from %llu to %llu", text, min, max);
	return 0;
}

int parse_real(const char *text, double min, double max, double *value)
{
	char *end;

	*value = strtod(text, &end);
	if (end == text || *end || !(*value >= min && *value <= max))
		return fail("'%s' is not a number from %.15g to %.15g", text, min, max);
	return 0;
}

int parse_percent(const char *text, double min, double max, double *value)
{
	size_t length = strlen(text);
	__cleanup_free char *digits = xstrndup(text, length - (length && text[length - 1] == '%'));

	return parse_real(digits, min, max, value);
}

int parse_size(const char *text, u64 min, u64 *bytes)
{
	static const char units[] = "KMGT";
	size_t length = strspn(text, "0123456789.");
	__cleanup_free char *digits = xstrndup(text, length);
	const char *suffix = text + length + (text[length] == ' ');
	const char *unit = *suffix ? strchr(units, toupper((u8)*suffix)) : NULL;
	double scale = unit ? (double)(1ULL << 10 * (unit - units + 1)) : 1, count;

	if (unit)
		suffix += 1 + (suffix[1] == 'i');
	if (parse_real(digits, (double)min / scale, 0x1p60 / scale, &count) ||
	    (*suffix && strcasecmp(suffix, "B") != 0))
		return fail("'%s' is not a size such as 500M or 2G, of at least %lluK", text,
			    min >> 10);
	*bytes = (u64)(count * scale);
	return 0;
}

int parse_choice(const char *text, const char *const *choices, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!strcmp(text, choices[i]))
			return (int)i;
	}
	error_set("'%s' is not one of %s", text, choices[0]);
	for (size_t i = 1; i < count; i++)
		error_set("%s, %s", error_get_message(), choices[i]);
	return -1;
}

int parse_list(const char *text, int (*parse_item)(void *context, const char *item), void *context)
{
	__cleanup_free char *copy = xstrdup(text);

	for (char *cursor = copy; cursor;) {
		if (parse_item(context, strsep(&cursor, ",")))
			return -1;
	}
	return 0;
}

struct range_parser {
	struct id_list *list;
	u32 max;
};

static int parse_range(void *context, const char *item)
{
	const struct range_parser *parser = context;
	const char *dash = item[0] ? strchr(item + 1, '-') : NULL;
	__cleanup_free char *first_text = dash ? xstrndup(item, dash - item) : xstrdup(item);
	u64 first, last;

	if (parse_number(first_text, 0, parser->max, &first) ||
	    parse_number(dash ? dash + 1 : first_text, first, parser->max, &last))
		return -1;
	while (first <= last)
		*array_push(&parser->list->ids) = first++;
	return 0;
}

static int compare_ids(const void *a, const void *b)
{
	return COMPARE(*(const u32 *)a, *(const u32 *)b);
}

int id_list_parse(struct id_list *list, const char *text, u32 max)
{
	struct range_parser parser = { list, max };
	size_t unique_count = 0;

	if (parse_list(text, parse_range, &parser))
		return -1;
	array_sort(&list->ids, compare_ids);
	array_for_each(id, &list->ids) {
		if (!unique_count || *id != list->ids.items[unique_count - 1])
			list->ids.items[unique_count++] = *id;
	}
	list->ids.count = unique_count;
	return 0;
}

bool id_list_contains(const struct id_list *list, u32 id)
{
	return list->ids.count &&
	       bsearch(&id, list->ids.items, list->ids.count, sizeof(id), compare_ids);
}
