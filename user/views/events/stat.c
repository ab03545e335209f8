// SPDX-License-Identifier: GPL-2.0-or-later
/* The table, CSV and JSON writers of kflame stat. */
#include "views/events/stat.h"

#include <math.h>

#include "base/number_format.h"
#include "base/text.h"
#include "events/metrics.h"
#include "views/json.h"

/* One output row, independent of the format. */
struct row {
	const char *name;
	const char *placeholder; /* text that replaces a missing value, or NULL */
	double value;
	int decimals;
	const char *unit;
	double running_ns; /* time that the counter was running */
	double running_percent; /* running time as a percentage of the enabled time */
	double error_percent; /* relative standard error over the runs; negative if unknown */
	struct metric metric;
};

static bool is_table_format(const struct stat_view *view)
{
	return !view->json && !view->separator;
}

static struct row make_row(const struct stat_view *view, const struct stat_block *block,
			   size_t index)
{
	const struct event_spec *spec = &view->events->specs.items[index];
	const struct scaled_count *count = &block->counts[index];
	struct row row = {
		.name = spec->name,
		.value = count->value * (spec->is_clock ? 1e-6 : spec->scale),
		.decimals = spec->is_clock || spec->scale != floor(spec->scale) ? 2 : 0,
		.unit = spec->is_clock ? "msec" :
			spec->unit     ?:
					 "",
		.running_ns = count->time_running,
		.running_percent = count->time_enabled > 0 ?
					   100 * count->time_running / count->time_enabled :
					   100,
		.error_percent = -1,
		.metric = metric_compute(view->events, block->counts, index, block->elapsed),
	};

	if (!scaled_count_is_known(count))
		row.placeholder = count->supported ? "<not counted>" : "<not supported>";
	else if (block->run_stats)
		row.error_percent =
			count->value > 0 ?
				100 * running_stats_get_standard_error(&block->run_stats[index]) /
					count->value :
				0;
	return row;
}

static struct number_text format_grouped_number(double value, int decimals)
{
	u64 hundredths = (u64)(value * 100 + 0.5);
	struct number_text text = format_count(decimals ? hundredths / 100 : (u64)(value + 0.5));
	size_t length = strlen(text.text);

	if (decimals)
		snprintf(text.text + length, sizeof(text.text) - length, ".%02llu",
			 hundredths % 100);
	return text;
}

static void write_table_row(FILE *out, const struct stat_block *block, const struct row *row)
{
	__cleanup_free char *name = text_escape_unprintable(row->name), *line = NULL;
	const char *unit = row->metric.unit;
	size_t length;

	if (block->interval_end > 0)
		text_append(&line, "%16.9f ", block->interval_end);
	if (block->cpu >= 0)
		text_append(&line, "CPU%-4d ", block->cpu);
	text_append(&line, "%18s %-4s %-32s ",
		    row->placeholder ?: format_grouped_number(row->value, row->decimals).text,
		    row->unit, name);
	if (unit)
		text_append(&line, "# %8.*f%s%-24s", row->metric.decimals, row->metric.value,
			    *unit == '%' ? "" : " ", unit);
	if (row->error_percent >= 0)
		text_append(&line, " ( +- %5.2f%% )", row->error_percent);
	if (row->running_percent < 99.995)
		text_append(&line, " (%.2f%%)", row->running_percent);
	for (length = strlen(line); line[length - 1] == ' ';)
		length--;
	fprintf(out, "%.*s\n", (int)length, line);
}

/*
 * Writes @separator and then @text as a CSV field. Quotes the field if it contains @separator or a
 * quote, and prefixes an apostrophe if a spreadsheet would evaluate it as a formula.
 */
static void write_cell(FILE *out, const char *text, const char *separator)
{
	__cleanup_free char *printable = text_escape_unprintable(text);
	const char *quote = strstr(printable, separator) || strchr(printable, '"') ? "\"" : "";

	fprintf(out, "%s%s%s", separator, quote,
		*printable && strchr("=+-@", *printable) ? "'" : "");
	for (const char *c = printable; *c; c++)
		fprintf(out, *c == '"' ? "\"%c" : "%c", *c);
	fputs(quote, out);
}

static void write_separated_row(FILE *out, const char *separator, const struct stat_block *block,
				const struct row *row)
{
	if (block->interval_end > 0)
		fprintf(out, "%.9f%s", block->interval_end, separator);
	if (block->cpu >= 0)
		fprintf(out, "CPU%d%s", block->cpu, separator);
	if (row->placeholder)
		fputs(row->placeholder, out);
	else
		fprintf(out, "%.*f", row->decimals, row->value);
	write_cell(out, row->unit, separator);
	write_cell(out, row->name, separator);
	if (block->run_stats)
		fprintf(out, "%s%.2f%%", separator, MAX(row->error_percent, 0));
	fprintf(out, "%s%.0f%s%.2f%s", separator, row->running_ns, separator, row->running_percent,
		separator);
	if (row->metric.unit)
		fprintf(out, "%.*f", row->metric.decimals, row->metric.value);
	write_cell(out, row->metric.unit ?: "", separator);
	fputc('\n', out);
}

static void write_json_row(FILE *out, const struct stat_block *block, const struct row *row)
{
	__cleanup_free char *value = xasprintf("%f", row->value),
			    *cpu = xasprintf("%d", block->cpu);
	struct json_object *object = json_object_new_object();

	if (block->interval_end > 0)
		json_add_fixed(object, "interval", block->interval_end, 9);
	if (block->cpu >= 0)
		json_add_text(object, "cpu", cpu);
	json_add_text(object, "counter-value", row->placeholder ?: value);
	json_add_text(object, "unit", row->unit);
	json_add_text(object, "event", row->name);
	if (row->error_percent >= 0)
		json_add_fixed(object, "variance", row->error_percent, 2);
	json_add_fixed(object, "event-runtime", row->running_ns, 0);
	json_add_fixed(object, "pcnt-running", row->running_percent, 2);
	if (row->metric.unit) {
		json_add_fixed(object, "metric-value", row->metric.value, 6);
		json_add_text(object, "metric-unit", row->metric.unit);
	}
	json_print_line(out, object);
}

static void write_row(const struct stat_view *view, const struct stat_block *block,
		      const struct row *row)
{
	if (view->json)
		write_json_row(view->out, block, row);
	else if (view->separator)
		write_separated_row(view->out, view->separator, block, row);
	else
		write_table_row(view->out, block, row);
}

static void write_topdown(const struct stat_view *view, const struct stat_block *block)
{
	double fractions[NR_TOPDOWN_SHARES] = {};
	bool is_known = topdown_compute(view->topdown, view->events, block->counts, fractions);

	for (int i = 0; i < NR_TOPDOWN_SHARES; i++) {
		struct row row = { topdown_names[i],
				   is_known ? NULL : "<not counted>",
				   100 * fractions[i],
				   2,
				   "%",
				   .running_percent = 100,
				   .error_percent = -1 };

		write_row(view, block, &row);
	}
}

void stat_write_block(const struct stat_view *view, const struct stat_block *block)
{
	for (size_t i = 0; i < view->events->specs.count; i++) {
		struct row row = make_row(view, block, i);

		write_row(view, block, &row);
	}
	if (view->topdown)
		write_topdown(view, block);
}

void stat_write_heading(const struct stat_view *view, const char *target, unsigned int run_count)
{
	__cleanup_free char *printable = text_escape_unprintable(target);

	if (!is_table_format(view))
		return;
	fprintf(view->out, "\n Performance counter stats for '%s'", printable);
	if (run_count > 1)
		fprintf(view->out, " (%u runs)", run_count);
	fputs(":\n\n", view->out);
}

void stat_write_times(const struct stat_view *view, const struct stat_times *times)
{
	double elapsed = times->elapsed.mean,
	       error = running_stats_get_standard_error(&times->elapsed);

	if (!is_table_format(view))
		return;
	if (times->elapsed.count > 1)
		fprintf(view->out, "\n%18.6f +- %.6f seconds time elapsed  ( +- %5.2f%% )\n",
			elapsed, error, 100 * error / elapsed);
	else
		fprintf(view->out, "\n%18.9f seconds time elapsed\n", elapsed);
	if (times->user >= 0)
		fprintf(view->out, "\n%18.9f seconds user\n%18.9f seconds sys\n", times->user,
			times->system);
	fputc('\n', view->out);
}
