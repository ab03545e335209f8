/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The search index: a compact call tree that lets the SVG's script search omitted frames too. */
#ifndef VIEWS_FLAME_SEARCH_INDEX_H
#define VIEWS_FLAME_SEARCH_INDEX_H

#include "views/flame/svg.h"

/*
 * Writes the search index of @graph to @out as <metadata> elements. If @ascii is true, non-ASCII
 * characters are written as numeric character references.
 */
void flame_index_write(FILE *out, const struct flame_graph *graph, bool ascii);

#endif
