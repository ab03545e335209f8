/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tables of aggregated values, written as text or as members of one JSON object. */
#ifndef VIEWS_TABLE_H
#define VIEWS_TABLE_H

#include "base/number_format.h"
#include "profile/selection.h"
#include "views/json.h"

#define TABLE_MAX_COLUMNS 10

/* A column definition. An array of them is terminated by an entry whose @title is NULL. */
struct column {
	const char *title;
	const char *key; /* member name in JSON */
	enum {
		COLUMN_TEXT,
		COLUMN_RIGHT_ALIGNED, /* right-aligned text; not supported in JSON */
		COLUMN_ID, /* number without digit grouping */
		COLUMN_COUNT,
		COLUMN_TIME, /* duration in nanoseconds */
		COLUMN_BYTES,
		COLUMN_BAR, /* count with a histogram bar in text; must be the last column */
	} kind;
};

union cell {
	u64 number;
	const char *text; /* not owned by the table */
};

struct row {
	union cell cells[TABLE_MAX_COLUMNS];
};

struct table {
	const struct column *columns;
	ARRAY(struct row) rows;
};

static inline void table_deinit(struct table *table)
{
	array_deinit(&table->rows);
}

struct table_options {
	bool json;
	u64 max_rows; /* maximum number of rows in a ranked table; 0 for the default */
	u64 caller_depth; /* number of callers to show; 0 for the default */
};

/* The destination of a sequence of tables. */
struct table_writer {
	FILE *out;
	const struct table_options *options;
	struct json_object *json; /* root object; NULL for text output */
};

/*
 * Initializes @writer, and prints the heading of @selection to @out or, for JSON, adds the profile
 * description and the number of lost samples to the root object.
 */
void table_writer_begin(struct table_writer *writer, FILE *out, const struct selection *selection,
			const struct table_options *options);

/* Prints and frees the JSON root object, if @writer has one. */
void table_writer_end(struct table_writer *writer);

/*
 * Writes @table. Text output has @title above it. JSON output has an array of rows under @key in
 * @parent, or in the root object if @parent is NULL.
 */
void table_writer_add(struct table_writer *writer, const struct table *table, const char *title,
		      struct json_object *parent, const char *key);

/*
 * Sorts @table in descending order of the numeric column @sort_index, truncates it to the row limit
 * in the options, and writes it as table_writer_add() does with a NULL parent.
 */
void table_writer_add_ranked(struct table_writer *writer, struct table *table, size_t sort_index,
			     const char *title, const char *key);

#endif
