/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The report table of one event, shared by the text writer, the JSON writer and the TUI. */
#ifndef VIEWS_REPORT_TABLE_H
#define VIEWS_REPORT_TABLE_H

#include "views/report/report.h"

struct json_object;

struct sort_column {
	const char *name; /* name in --sort and in JSON */
	const char *title; /* column title in text output */
	u32 required_fields; /* fields that the profile must have, as enum missing_field bits */
	bool numeric;
};

extern const struct sort_column sort_columns[NR_SORT_KEYS];

struct report_table {
	const struct selection *selection;
	const struct selected_event *event;
	const struct report_options *options;
	struct ranking ranking;
	struct call_graph graph;
	size_t nr_rows; /* number of rows to show, after the percentage and row limits */
};

/* Ranks the samples of @event according to @options. All arguments must outlive @table. */
void report_table_init(struct report_table *table, const struct selection *selection,
		       const struct selected_event *event, const struct report_options *options);
void report_table_deinit(struct report_table *table);

/* Returns the value of @row for the sample key @key: a number, or an id for a text column. */
static inline u32 report_get_number(const struct report_table *table, const struct ranking_row *row,
				    enum sort_key key)
{
	return table->ranking.groups.items[row->group].values[key];
}

/* Returns the value of @row in the text column @key. It may contain unprintable bytes. */
const char *report_get_text(const struct report_table *table, const struct ranking_row *row,
			    enum sort_key key);

/* Returns the cell of @row in any column @key as an allocated, printable string. */
char *report_format_cell(const struct report_table *table, const struct ranking_row *row,
			 enum sort_key key);

/* Prints @table to @out as text. Modifies @table->graph if call graphs are requested. */
void report_print_text(FILE *out, struct report_table *table);
/* Appends @table to the JSON array @events. Modifies @table->graph if call graphs are requested. */
void report_append_json(struct json_object *events, struct report_table *table);

#endif
