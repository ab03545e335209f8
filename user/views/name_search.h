/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Name matching for the TUI, with the same rules as web/search.js. A query that occurs in any name
 * is matched literally, and any other query is a regular expression. Matching is case-insensitive
 * unless the query contains an uppercase letter.
 */
#ifndef VIEWS_NAME_SEARCH_H
#define VIEWS_NAME_SEARCH_H

#include <regex.h>

#include "base/base.h"

/* Search state. When zeroed, it has no query and matches nothing. */
struct name_search {
	char *query;
	regex_t pattern; /* valid if @is_compiled */
	bool is_compiled;
	bool is_literal;
	bool ignores_case;
};

/* Replaces the query with a copy of @query. An empty @query clears the search and frees it. */
void name_search_set_query(struct name_search *search, const char *query);

/*
 * Switches to literal matching if @name contains the query. Call it for every name before
 * name_search_matches(), since a single name can change how all of them are matched.
 */
void name_search_scan_name(struct name_search *search, const char *name);

bool name_search_matches(const struct name_search *search, const char *name);

/* Returns whether there is a query that is neither a valid regular expression nor literal. */
static inline bool name_search_is_invalid(const struct name_search *search)
{
	return search->query && !search->is_compiled && !search->is_literal;
}

#endif
