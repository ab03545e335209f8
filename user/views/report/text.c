// SPDX-License-Identifier: GPL-2.0-or-later
/* Writes a report table as text. Heading and title lines start with '#'. */
#include "views/report/table.h"

#include "base/text.h"
#include "views/heading.h"

#define GRAPH_MARGIN 12
#define BRANCH_WIDTH 3
#define MAX_INDENT (64 * BRANCH_WIDTH) /* deeper lines print their branch level instead */

static void print_heading(FILE *out, const struct report_table *table)
{
	const struct selection *selection = table->selection;
	struct heading heading __cleanup(heading_deinit) = {};

	heading_add_scope(&heading, selection);
	heading_add_event(&heading, selection, table->event);
	heading_add_quality_causes(&heading, &table->event->quality);
	heading_add_notices(&heading, &selection->profile);
	heading_add_warnings(&heading, &selection->profile);
	heading_print(out, &heading);
	fputs("#\n", out);
}

char *report_format_cell(const struct report_table *table, const struct ranking_row *row,
			 enum sort_key key)
{
	const struct labels *labels = &table->ranking.tree.labels;

	if (sort_columns[key].numeric)
		return xasprintf("%u", report_get_number(table, row, key));
	if (key == SORT_SYMBOL)
		return concat(label_get_kind(labels, row->label) == LABEL_KERNEL ? "[k] " : "[.] ",
			      report_get_text(table, row, key), NULL);
	return text_escape_unprintable(report_get_text(table, row, key));
}

/* Stores the column widths in @widths. The last column is not padded, and keeps width 0. */
static void measure_columns(const struct report_table *table, int *widths)
{
	for (size_t i = 0; i + 1 < table->options->nr_keys; i++) {
		enum sort_key key = table->options->keys[i];

		widths[i] = strlen(sort_columns[key].title);
		for (size_t row_index = 0; row_index < table->nr_rows; row_index++) {
			__cleanup_free char *text = report_format_cell(
				table, &table->ranking.rows.items[row_index], key);
			int width = text_get_width(text);

			widths[i] = MAX(widths[i], width);
		}
	}
}

static void print_cell(FILE *out, const char *text, int width)
{
	fprintf(out, "  %s%*s", text, width ? width - (int)text_get_width(text) : 0, "");
}

static void print_titles(FILE *out, const struct report_table *table, const int *widths)
{
	fputs(table->ranking.children ? "# Children      Self" : "#     Self", out);
	if (table->options->show_samples)
		fputs("     Samples", out);
	for (size_t i = 0; i < table->options->nr_keys; i++)
		print_cell(out, sort_columns[table->options->keys[i]].title, widths[i]);
	fputc('\n', out);
}

static void print_row(FILE *out, const struct report_table *table, const struct ranking_row *row,
		      const int *widths)
{
	if (table->ranking.children)
		fprintf(out, "%9.2f%%", get_percent(row->total, table->event->weight));
	fprintf(out, "%9.2f%%", get_percent(row->self, table->event->weight));
	if (table->options->show_samples)
		fprintf(out, " %11llu", row->sample_count);
	for (size_t i = 0; i < table->options->nr_keys; i++) {
		__cleanup_free char *text = report_format_cell(table, row, table->options->keys[i]);

		print_cell(out, text, widths[i]);
	}
	fputc('\n', out);
}

/* Prints the call graph. Only a branch adds indentation, so that a deep chain stays narrow. */
static void print_call_graph(FILE *out, const struct report_table *table)
{
	const struct labels *labels = &table->ranking.tree.labels;
	size_t line_count = table->graph.lines.count;
	__cleanup_free char *tree_prefix = xmalloc(line_count * BRANCH_WIDTH + 1);
	__cleanup_free int *indents = XCNEWVEC(int, line_count + 1);

	array_for_each(line, &table->graph.lines) {
		const char *source_line =
			line->is_elided ? "" : label_get_line(labels, line->label);
		bool is_branch = !line->is_first || !line->is_last;
		int indent = indents[line->depth];

		fprintf(out, "%*s%6.2f%%  %.*s", GRAPH_MARGIN, "",
			get_percent(line->weight, table->event->weight), MIN(indent, MAX_INDENT),
			tree_prefix);
		if (indent > MAX_INDENT)
			fprintf(out, "[level %d] ", indent / BRANCH_WIDTH);
		fprintf(out, "%s%s%s%s\n",
			!is_branch    ? "" :
			line->is_last ? "`- " :
					"|- ",
			call_graph_get_name(&table->graph, line), *source_line ? " " : "",
			source_line);
		strcpy(tree_prefix + indent, line->is_last ? "   " : "|  ");
		indents[line->depth + 1] = indent + (is_branch ? BRANCH_WIDTH : 0);
	}
	if (line_count)
		fputc('\n', out);
}

void report_print_text(FILE *out, struct report_table *table)
{
	int widths[NR_SORT_KEYS] = {};

	measure_columns(table, widths);
	if (table->event != table->selection->events.items)
		fputc('\n', out);
	if (!table->options->quiet) {
		print_heading(out, table);
		print_titles(out, table, widths);
	}
	for (size_t i = 0; i < table->nr_rows; i++) {
		const struct ranking_row *row = &table->ranking.rows.items[i];

		print_row(out, table, row, widths);
		if (table->options->graph) {
			call_graph_build_lines(&table->graph, row);
			print_call_graph(out, table);
		}
	}
}
