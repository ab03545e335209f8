// SPDX-License-Identifier: GPL-2.0-or-later
/* Sorts tables, and writes them as aligned text or as JSON. */
#include "views/table.h"

#include "base/text.h"
#include "events/trace_events.h"
#include "views/heading.h"

#define DEFAULT_TEXT_ROWS 20
#define FULL_BAR "########################################"

void table_writer_begin(struct table_writer *writer, FILE *out, const struct selection *selection,
			const struct table_options *options)
{
	const char *loss_cause = profile_get_metadata(&selection->profile, METADATA_LOSS_CAUSE);
	struct heading heading __cleanup(heading_deinit) = {};
	u64 lost_count = 0;

	*writer = (struct table_writer){ out, options,
					 options->json ? json_object_new_object() : NULL };
	array_for_each(event, &selection->events) {
		/* Skip derived events, which repeat the losses of their source event. */
		lost_count += is_derived_event_name(
				      profile_get_event_name(&selection->profile, event->id)) ?
				      0 :
				      event->quality.lost;
	}
	if (writer->json) {
		json_add_profile(writer->json, &selection->profile);
		json_add_number(writer->json, "lost", lost_count);
		return;
	}
	heading_add_scope(&heading, selection);
	if (selection->profile.clips.count)
		heading_add(&heading, "Note",
			    "only Total is clipped to the range; other times are unclipped");
	if (lost_count)
		heading_add(&heading, "Warning", "%s lost, so the totals are too low: %s",
			    format_count(lost_count).text, loss_cause ?: DEFAULT_LOSS_CAUSE);
	if (!selection->notices_printed)
		heading_add_notices(&heading, &selection->profile);
	heading_print(out, &heading);
}

void table_writer_end(struct table_writer *writer)
{
	if (writer->json)
		json_print(writer->out, writer->json);
}

static char *format_cell(const struct column *column, union cell cell)
{
	switch (column->kind) {
	case COLUMN_TEXT:
	case COLUMN_RIGHT_ALIGNED:
		return text_escape_unprintable(cell.text);
	case COLUMN_ID:
		return xstrdup(format_decimal(cell.number, 0).text);
	case COLUMN_TIME:
		return xstrdup(format_duration(cell.number).text);
	case COLUMN_BYTES:
		return xstrdup(format_bytes(cell.number).text);
	default:
		return xstrdup(format_count(cell.number).text);
	}
}

static void write_cell(FILE *out, const struct column *column, const char *text, size_t width)
{
	int padding = (int)(width - text_get_width(text));

	if (column->kind == COLUMN_TEXT)
		fprintf(out, "  %s%*s", text, column[1].title ? padding : 0, "");
	else
		fprintf(out, "  %*s%s", padding, "", text);
}

static void write_text(FILE *out, const struct table *table, const char *title)
{
	const struct column *columns = table->columns;
	__cleanup_free char *printable = text_escape_unprintable(title);
	size_t widths[TABLE_MAX_COLUMNS] = {}, column_count;
	u64 max_bar_value = 1;

	fprintf(out, "\n%s\n", printable);
	if (!table->rows.count)
		return;
	for (column_count = 0; columns[column_count].title; column_count++) {
		widths[column_count] = strlen(columns[column_count].title);
		array_for_each(row, &table->rows) {
			__cleanup_free char *text =
				format_cell(&columns[column_count], row->cells[column_count]);

			widths[column_count] = MAX(widths[column_count], text_get_width(text));
			if (columns[column_count].kind == COLUMN_BAR)
				max_bar_value = MAX(max_bar_value, row->cells[column_count].number);
		}
		write_cell(out, &columns[column_count], columns[column_count].title,
			   widths[column_count]);
	}
	fputc('\n', out);
	array_for_each(row, &table->rows) {
		for (size_t i = 0; i < column_count; i++) {
			__cleanup_free char *text = format_cell(&columns[i], row->cells[i]);

			write_cell(out, &columns[i], text, widths[i]);
			if (columns[i].kind == COLUMN_BAR && row->cells[i].number)
				fprintf(out, "  %.*s",
					(int)howmany(row->cells[i].number * strlen(FULL_BAR),
						     max_bar_value),
					FULL_BAR);
		}
		fputc('\n', out);
	}
}

static void write_json(struct json_object *array, const struct table *table)
{
	array_for_each(row, &table->rows) {
		struct json_object *object = json_append_object(array);
		const union cell *cell = row->cells;

		for (const struct column *column = table->columns; column->title;
		     column++, cell++) {
			if (column->kind == COLUMN_TEXT)
				json_add_text(object, column->key, cell->text);
			else
				json_add_number(object, column->key, cell->number);
		}
	}
}

void table_writer_add(struct table_writer *writer, const struct table *table, const char *title,
		      struct json_object *parent, const char *key)
{
	if (writer->json)
		write_json(json_add_array(parent ?: writer->json, key), table);
	else
		write_text(writer->out, table, title);
}

struct row_order {
	const struct column *columns;
	size_t sort_index;
};

/*
 * Compares two rows by the sort column, in descending order. The other columns break ties, so that
 * the result does not depend on the order of the samples.
 */
static int compare_rows(const void *left, const void *right, void *context)
{
	const union cell *a = ((const struct row *)left)->cells;
	const union cell *b = ((const struct row *)right)->cells;
	const struct row_order *order = context;
	int result = COMPARE(b[order->sort_index].number, a[order->sort_index].number);

	for (size_t i = 0; !result && order->columns[i].title; i++)
		result = order->columns[i].kind == COLUMN_TEXT ? strcmp(a[i].text, b[i].text) :
								 COMPARE(b[i].number, a[i].number);
	return result;
}

void table_writer_add_ranked(struct table_writer *writer, struct table *table, size_t sort_index,
			     const char *title, const char *key)
{
	size_t row_count = table->rows.count;
	u64 max_rows = writer->options->max_rows ?: writer->json ? row_count : DEFAULT_TEXT_ROWS;

	if (row_count)
		qsort_r(table->rows.items, row_count, sizeof(*table->rows.items), compare_rows,
			&(struct row_order){ table->columns, sort_index });
	table->rows.count = MIN(row_count, max_rows);
	table_writer_add(writer, table, title, NULL, key);
	if (!writer->json && row_count > max_rows)
		fprintf(writer->out, "  and %s more; raise --entries to show them\n",
			format_count(row_count - max_rows).text);
}
