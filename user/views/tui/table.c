// SPDX-License-Identifier: GPL-2.0-or-later
/* The TUI's table screen: the rows of a report, each of which expands into its call graph. */
#include "views/tui/internal.h"

#include "base/number_format.h"
#include "base/text.h"

#define HOT_PERCENT 5
#define MAX_MEASURED_LINES 500
#define BRANCH_INDENT 2
#define ROWS_HEIGHT MAX(BODY_HEIGHT - 1, 1)

static bool has_column(const struct table_state *table, enum sort_key key)
{
	return table->report.ranking.keys & SORT_BIT(key);
}

static u64 *find_toggled_path(const struct table_state *table, u64 path)
{
	array_for_each(entry, &table->toggled_paths) {
		if (*entry == path)
			return entry;
	}
	return NULL;
}

static void toggle_path(struct table_state *table, u64 path)
{
	u64 *found = find_toggled_path(table, path);

	if (found)
		*found = table->toggled_paths.items[--table->toggled_paths.count];
	else
		*array_push(&table->toggled_paths) = path;
}

/* Returns the pseudo-path that toggles the expansion of a row's entire call graph. */
static u64 get_entire_graph_path(u64 row_hash)
{
	return ~row_hash;
}

static u64 hash_row_path(const struct table_state *table, const struct ranking_row *row)
{
	const struct report_table *report = &table->report;
	u64 path = 0;

	for (size_t i = 0; i < report->options->nr_keys; i++) {
		enum sort_key key = report->options->keys[i];

		if (sort_columns[key].numeric)
			path = tui_hash_path(path + report_get_number(report, row, key), "");
		else
			path = tui_hash_path(path, report_get_text(report, row, key));
	}
	return path;
}

/* The state that a call graph line passes to its children. */
struct graph_level {
	u64 path;
	u32 indent;
};

/*
 * Adds the visible lines of @row's call graph. Branches are expanded by default if
 * @expand_branches. Only lines with siblings indent their children and can be collapsed, so one key
 * press expands an entire chain.
 */
static void add_graph_lines(struct table_state *table, const struct ranking_row *row, u64 path,
			    bool expand_branches)
{
	const struct call_graph *graph = &table->report.graph;
	__cleanup_free struct graph_level *levels =
		XCNEWVEC(struct graph_level, graph->lines.count + 1);
	const struct graph_line *end = graph->lines.items + graph->lines.count;
	u32 collapsed_depth = UINT32_MAX;

	levels[0] = (struct graph_level){ path, BRANCH_INDENT };
	array_for_each(line, &graph->lines) {
		const struct labels *labels = &graph->ranking->tree.labels;
		bool has_siblings = !line->is_first || !line->is_last;
		struct graph_level level = levels[line->depth];
		char marker = ' ';

		if (line->depth > collapsed_depth)
			continue;
		level.path = tui_hash_path(level.path, label_get_name(labels, line->label));
		if (has_siblings && line + 1 < end && line[1].depth > line->depth)
			marker = expand_branches == !find_toggled_path(table, level.path) ? '-' :
											    '+';
		collapsed_depth = marker == '+' ? line->depth : UINT32_MAX;
		if (line->depth || has_siblings ||
		    strcmp(label_get_name(labels, line->label), label_get_name(labels, row->label)))
			*array_push(&table->lines) = (struct table_line){
				row,	      level.path, line->weight,	  line->label,
				level.indent, marker,	  line->is_elided
			};
		levels[line->depth + 1] =
			(struct graph_level){ level.path,
					      level.indent + has_siblings * BRANCH_INDENT };
	}
}

/*
 * Adds the line of @row and, if it is expanded, its call graph. The graph's threshold is relative
 * to the row's weight, so that rows with a small weight have graphs too.
 */
static void add_row(struct table_state *table, const struct ranking_row *row)
{
	struct report_table *report = &table->report;
	double percent =
		get_percent(ranking_get_weight(&report->ranking, row), report->event->weight);
	double min_percent = report->options->graph_min_percent;
	u64 path = hash_row_path(table, row);
	bool expand_branches = (table->expand_all && percent >= min_percent) ==
			       !find_toggled_path(table, get_entire_graph_path(path));
	bool is_expanded = expand_branches == !find_toggled_path(table, path);

	*array_push(&table->lines) =
		(struct table_line){ row, path, .marker = is_expanded ? '-' : '+' };
	if (!is_expanded)
		return;
	report->graph.min_percent = min_percent * percent / 100;
	call_graph_build_lines(&report->graph, row);
	add_graph_lines(table, row, path, expand_branches);
}

/*
 * Returns the allocated text to search in column @key_index of @row, or NULL if that column is not
 * searched. If there is a symbol column, only it is searched.
 */
static char *get_searched_text(const struct tui *tui, const struct ranking_row *row,
			       size_t key_index)
{
	const struct report_table *report = &tui->table.report;

	if (tui->options.keys[key_index] == SORT_SYMBOL)
		return xstrdup(label_get_name(&report->ranking.tree.labels, row->label));
	if (has_column(&tui->table, SORT_SYMBOL))
		return NULL;
	return report_format_cell(report, row, tui->options.keys[key_index]);
}

static bool is_row_visible(const struct tui *tui, const struct ranking_row *row)
{
	const struct table_state *table = &tui->table;
	const struct labels *labels = &table->report.ranking.tree.labels;
	const struct zoom *zoom = &tui->zoom;

	if (zoom->object && has_column(table, SORT_DSO) &&
	    strcmp(label_get_object(labels, row->label), zoom->object))
		return false;
	if (zoom->kernel && has_column(table, SORT_SYMBOL) &&
	    label_get_kind(labels, row->label) != LABEL_KERNEL)
		return false;
	if (!tui->search.query)
		return true;
	for (size_t i = 0; i < tui->options.nr_keys; i++) {
		__cleanup_free char *text = get_searched_text(tui, row, i);

		if (text && name_search_matches(&tui->search, text))
			return true;
	}
	return false;
}

static void scan_names(struct tui *tui)
{
	const struct report_table *report = &tui->table.report;

	for (size_t row_index = 0; tui->search.query && row_index < report->nr_rows; row_index++) {
		for (size_t i = 0; i < tui->options.nr_keys; i++) {
			__cleanup_free char *text =
				get_searched_text(tui, &report->ranking.rows.items[row_index], i);

			if (text)
				name_search_scan_name(&tui->search, text);
		}
	}
}

static void build_lines(struct tui *tui)
{
	struct table_state *table = &tui->table;

	table->lines.count = 0;
	call_graph_reset_repeats(&table->report.graph);
	for (size_t i = 0; i < table->report.nr_rows; i++) {
		if (is_row_visible(tui, &table->report.ranking.rows.items[i]))
			add_row(table, &table->report.ranking.rows.items[i]);
	}
	array_for_each(line, &table->lines) {
		if (line->path == table->cursor_path)
			table->scroller.cursor = line - table->lines.items;
	}
	scroller_clamp(&table->scroller, table->lines.count, ROWS_HEIGHT);
}

static void measure_columns(struct table_state *table)
{
	const struct report_options *options = table->report.options;

	for (size_t i = 0; i + 1 < options->nr_keys; i++) {
		size_t max_width = strlen(sort_columns[options->keys[i]].title);

		for (size_t line_index = 0;
		     line_index < MIN(table->lines.count, MAX_MEASURED_LINES); line_index++) {
			__cleanup_free char *text = report_format_cell(
				&table->report, table->lines.items[line_index].row,
				options->keys[i]);
			size_t width = text_get_width(text);

			max_width = MAX(max_width, width);
		}
		table->column_widths[i] = max_width;
	}
}

static void build_table_screen(struct tui *tui, const struct selection *selection)
{
	struct report_table *report = &tui->table.report;

	report_table_init(report, selection, &tui->shown_event, &tui->options);
	report->selection = tui->selection;
	report->ranking.profile = &tui->selection->profile;
	scan_names(tui);
	build_lines(tui);
	measure_columns(&tui->table);
}

static void release_table_screen(struct tui *tui)
{
	array_deinit(&tui->table.lines);
	report_table_deinit(&tui->table.report);
}

/*
 * Appends @cell to @text, padded or truncated to the width of @column. Each column but the last is
 * limited to a fifth of the screen (at least 8 characters) unless scrolled horizontally.
 */
static void append_cell(const struct table_state *table, char **text, size_t column,
			const char *cell)
{
	int width = table->column_widths[column];
	__cleanup_free char *truncated = NULL;

	if (column + 1 == table->report.options->nr_keys) {
		text_append(text, "  %s", cell);
		return;
	}
	if (!table->scroller.first_column)
		width = MIN(width, MAX(COLS / 5, 8));
	truncated = xstrndup(cell, text_get_prefix_length(cell, width));
	text_append(text, "  %s%*s", truncated, width - (int)text_get_width(truncated), "");
}

static char *format_header(const struct table_state *table)
{
	const struct report_options *options = table->report.options;
	char *text = xstrdup(table->report.ranking.children ? " Children     Self" : "     Self");

	if (options->show_samples)
		text_append(&text, "   Samples");
	for (size_t i = 0; i < options->nr_keys; i++)
		append_cell(table, &text, i, sort_columns[options->keys[i]].title);
	return text;
}

static char *format_line(const struct table_state *table, const struct table_line *line)
{
	const struct report_table *report = &table->report;
	const struct labels *labels = &report->ranking.tree.labels;
	u64 total_weight = report->event->weight;
	char *text;

	if (line->indent)
		return xasprintf("%*s%c %6.2f%%  %s %s", line->indent, "", line->marker,
				 get_percent(line->weight, total_weight),
				 line->is_elided ? ELIDED_NAME :
						   label_get_name(labels, line->label),
				 line->is_elided ? "" : label_get_line(labels, line->label));
	text = xasprintf(
		"%c %6.2f%%", line->marker,
		get_percent(ranking_get_weight(&report->ranking, line->row), total_weight));
	if (report->ranking.children)
		text_append(&text, "  %6.2f%%", get_percent(line->row->self, total_weight));
	if (report->options->show_samples)
		text_append(&text, " %9llu", line->row->sample_count);
	for (size_t i = 0; i < report->options->nr_keys; i++) {
		__cleanup_free char *cell =
			report_format_cell(report, line->row, report->options->keys[i]);

		append_cell(table, &text, i, cell);
	}
	return text;
}

static void draw_and_free_line(const struct table_state *table, int y, enum style style, char *text)
{
	terminal_put_text(y, 0, COLS, terminal_get_style(style),
			  text + text_get_prefix_length(text, table->scroller.first_column));
	free(text);
}

static void draw_table_screen(struct tui *tui)
{
	struct table_state *table = &tui->table;
	struct scroller *scroller = &table->scroller;

	scroller_clamp(scroller, table->lines.count, ROWS_HEIGHT);
	draw_and_free_line(table, BODY_TOP, STYLE_TITLE, format_header(table));
	if (!table->lines.count)
		terminal_put_text(BODY_TOP + 1, 2, COLS, A_NORMAL,
				  table->report.nr_rows ? "No row matches" :
							  "There are no samples");
	for (size_t i = scroller->top; i < MIN(table->lines.count, scroller->top + ROWS_HEIGHT);
	     i++) {
		const struct table_line *line = &table->lines.items[i];
		bool is_hot = !line->indent &&
			      get_percent(line->row->self, tui->shown_event.weight) >= HOT_PERCENT;
		enum style style = is_hot ? STYLE_HOT : STYLE_NORMAL;

		draw_and_free_line(table, BODY_TOP + 1 + (i - scroller->top),
				   i == scroller->cursor ? STYLE_CURSOR : style,
				   format_line(table, line));
	}
}

static bool handle_expand_key(struct tui *tui, const struct table_line *line, int key)
{
	struct table_state *table = &tui->table;
	u64 row_hash = hash_row_path(table, line->row);

	if (key == 'E' || key == 'C') {
		table->expand_all = key == 'E';
		table->toggled_paths.count = 0;
	} else if (key == 'e') {
		toggle_path(table, get_entire_graph_path(row_hash));
		if (find_toggled_path(table, row_hash))
			toggle_path(table, row_hash);
	} else if (key != KEY_ENTER && key != '+') {
		return false;
	} else if (line->marker != ' ') {
		toggle_path(table, line->path);
	}
	table->cursor_path = key == KEY_ENTER || key == '+' ? line->path : row_hash;
	build_lines(tui);
	return true;
}

static bool handle_table_key(struct tui *tui, int key)
{
	struct table_state *table = &tui->table;
	struct report_options *options = &tui->options;
	size_t *cursor = &table->scroller.cursor;

	if (key == 'g' || key == 'o') {
		options->children ^= key == 'o';
		if (key == 'o')
			options->graph_order = options->children ? GRAPH_CALLER : GRAPH_CALLEE;
		else
			options->graph_order =
				options->graph_order == GRAPH_CALLER ? GRAPH_CALLEE : GRAPH_CALLER;
		tui_update(tui);
		tui_show_message(tui, "Rows expand to show %s",
				 options->graph_order == GRAPH_CALLEE ? "their callers" :
				 options->children		      ? "their callees" :
									"the paths from the roots");
		return true;
	}
	if (!table->lines.count)
		return false;
	if (!scroller_handle_key(&table->scroller, key, table->lines.count, ROWS_HEIGHT))
		return handle_expand_key(tui, &table->lines.items[*cursor], key);
	/* On the first line, the cursor follows the heaviest row instead of a path. */
	table->cursor_path = *cursor ? table->lines.items[*cursor].path : 0;
	return true;
}

static struct tui_cursor_target get_table_cursor_target(const struct tui *tui)
{
	static const enum sort_key thread_keys[] = { SORT_COMM, SORT_PID, SORT_TID };
	const struct table_state *table = &tui->table;
	const struct labels *labels = &table->report.ranking.tree.labels;
	struct tui_cursor_target target = { .thread_key = NR_SORT_KEYS };
	const struct table_line *line;
	u32 label;

	if (!table->lines.count)
		return target;
	line = &table->lines.items[table->scroller.cursor];
	label = line->indent ? line->label : line->row->label;
	target.symbol = label_get_name(labels, label);
	target.object = label_get_object(labels, label);
	for (size_t i = 0; i < ARRAY_SIZE(thread_keys); i++) {
		if (!has_column(table, thread_keys[i]))
			continue;
		target.thread_key = thread_keys[i];
		target.thread = report_get_number(&table->report, line->row, thread_keys[i]);
	}
	return target;
}

const struct tui_screen table_screen = {
	.hints = "Enter open  g callers/callees  / search  t,d zoom  a annotate  v flame  ? help",
	.build = build_table_screen,
	.release = release_table_screen,
	.draw = draw_table_screen,
	.handle_key = handle_table_key,
	.get_cursor_target = get_table_cursor_target,
};
