/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The data embedded in an HTML report: JSON, a zero byte, and then binary columns of integers.
 * web/report_data.js reads it.
 */
#ifndef VIEWS_HTML_DATA_H
#define VIEWS_HTML_DATA_H

#include "views/heading.h"
#include "views/json.h"
#include "views/html/html_report.h"

struct html_data {
	const struct flame_options *options;
	struct json_object *root;
	struct json_object *events;
	ARRAY(u8) columns; /* encoded bytes of all finished columns */
	ARRAY(u64) values; /* values of the current column */
};

/*
 * Initializes @data with @options and the palette. @missing_fields is a mask of enum missing_field
 * bits.
 */
void html_data_init(struct html_data *data, const struct flame_options *options,
		    u32 missing_fields);
void html_data_deinit(struct html_data *data);

/* Appends @value to the current column. */
static inline void html_data_put_value(struct html_data *data, u64 value)
{
	*array_push(&data->values) = value;
}

/*
 * Encodes the current column and starts a new one. Adds its offset, value count and bytes per value
 * to @object under @key.
 */
void html_data_end_column(struct html_data *data, struct json_object *object, const char *key);

/* Appends an event whose weights are in @unit with @decimals digits, and returns its object. */
struct json_object *html_data_add_event(struct html_data *data, const char *name, enum unit unit,
					unsigned int decimals);

/* Maps a tree's node and label ids to their indexes in the HTML report. */
struct html_indexes {
	u32 *nodes;
	u32 *labels;
};

static inline void html_indexes_deinit(struct html_indexes *indexes)
{
	free(indexes->nodes);
	free(indexes->labels);
}

/*
 * Adds the labels and nodes of @tree to @object. Returns their indexes in the report, which the
 * caller frees with html_indexes_deinit().
 */
struct html_indexes html_data_add_tree(struct html_data *data, struct json_object *object,
				       const struct tree *tree);

/* Adds the lines of @heading to @object as an array under @key, and leaves @heading empty. */
void html_data_add_heading(struct json_object *object, const char *key, struct heading *heading);

/* Writes the complete HTML report to @out: markup, style sheet, compressed @data and script. */
void html_data_write(FILE *out, const struct html_data *data);

#endif
