// SPDX-License-Identifier: GPL-2.0-or-later
/* Matches names against a literal query or a POSIX extended regular expression. */
#include "views/name_search.h"

/*
 * Matches names such as "[truncated]", which are always searched literally. As a bracket
 * expression, such a query would match nearly every name.
 */
#define BRACKETED_NAME_PATTERN "^\\[[[:alnum:]_. ]{3,}\\](\\+0x[0-9a-f]*)?$"

static bool has_uppercase(const char *query)
{
	for (; *query; query++) {
		if (*query == '\\' && query[1])
			query++;
		else if (*query >= 'A' && *query <= 'Z')
			return true;
	}
	return false;
}

static bool is_bracketed_name(const char *query)
{
	regex_t pattern;
	bool matches;

	if (regcomp(&pattern, BRACKETED_NAME_PATTERN, REG_EXTENDED | REG_NOSUB))
		return false;
	matches = !regexec(&pattern, query, 0, NULL, 0);
	regfree(&pattern);
	return matches;
}

static bool contains_query(const struct name_search *search, const char *name)
{
	return search->ignores_case ? strcasestr(name, search->query) : strstr(name, search->query);
}

void name_search_set_query(struct name_search *search, const char *query)
{
	if (search->is_compiled)
		regfree(&search->pattern);
	free(search->query);
	*search = (struct name_search){};
	if (!*query)
		return;
	search->query = xstrdup(query);
	search->ignores_case = !has_uppercase(query);
	search->is_literal = is_bracketed_name(query);
	search->is_compiled =
		!regcomp(&search->pattern, query,
			 REG_EXTENDED | REG_NOSUB | (search->ignores_case ? REG_ICASE : 0));
}

void name_search_scan_name(struct name_search *search, const char *name)
{
	if (search->query && !search->is_literal)
		search->is_literal = contains_query(search, name);
}

bool name_search_matches(const struct name_search *search, const char *name)
{
	if (search->is_literal)
		return contains_query(search, name);
	return search->is_compiled && !regexec(&search->pattern, name, 0, NULL, 0);
}
