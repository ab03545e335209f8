// SPDX-License-Identifier: GPL-2.0-or-later
/* Text output of a diff: formatted changes, the heading, growth notices and the table. */
#include "views/diff/diff.h"

#include <math.h>

#include "base/error.h"
#include "base/text.h"

#define PLUS_MINUS "\u00b1"
#define GROWTH_MIN_SHARE 0.01 /* smaller functions are exempt from the growth limit */
#define GROWTH_MAX_NOTICES 10
#define MAX_DURATION_RATIO 1.1 /* above this ratio, the heading suggests --per-second */

enum column {
	SELF_CHANGE,
	TOTAL_CHANGE,
	SELF_BEFORE,
	SELF_AFTER,
	TOTAL_BEFORE,
	TOTAL_AFTER,
	NR_COLUMNS
};

static const char *const column_titles[NR_COLUMNS] = {
	"Self change", "Total change", "Self before", "Self after", "Total before", "Total after",
};

const char *diff_get_direction_name(const struct change *change)
{
	if (!change->is_significant)
		return "unchanged";
	if (change->delta > 0)
		return change->values[BEFORE] ? "grew" : "new";
	return change->values[AFTER] ? "shrank" : "removed";
}

struct number_text diff_format_value(const struct diff *diff, double value, bool is_change)
{
	const char *sign = !is_change ? "" : value < 0 ? "-" : "+";
	enum change_scale scale = diff->options->scale;
	int decimals = MAX(diff->decimals, scale == SCALE_PER_SECOND ? 2 : 0);
	double magnitude = fmin(fabs(value), (double)INT64_MAX / pow(10, decimals));
	struct number_text formatted;

	if (scale == SCALE_SHARE)
		snprintf(formatted.text, sizeof(formatted.text), "%s%.2f%%", sign, magnitude);
	else
		snprintf(formatted.text, sizeof(formatted.text), "%s%.40s%s", sign,
			 diff->unit == UNIT_NANOSECONDS && magnitude ?
				 format_duration((u64)round(magnitude)).text :
				 format_grouped((u64)round(magnitude * pow(10, decimals)), decimals)
					 .text,
			 scale == SCALE_PER_SECOND ? "/s" : "");
	return formatted;
}

char *diff_describe_change(const struct diff *diff, const struct change *change)
{
	char *text =
		xstrdup(change->is_significant ? diff_format_value(diff, change->delta, true).text :
						 "unchanged");

	if (change->margin)
		text_append(&text, " " PLUS_MINUS "%s",
			    diff_format_value(diff, change->margin, false).text);
	if (change->is_significant && change->values[BEFORE] && change->values[AFTER])
		text_append(&text, " (%+.1f%%)", 100 * change->delta / change->values[BEFORE]);
	else if (change->is_significant)
		text_append(&text, " (%s)", diff_get_direction_name(change));
	return text;
}

static void add_side(struct heading *heading, const char *key, const struct diff *diff,
		     enum comparison_side side)
{
	const struct selected_event *event = diff->sides[side].event;
	const struct profile *profile = &diff->sides[side].selection->profile;
	char *weight_text __cleanup_free =
		describe_weight(&profile->events.items[event->id], event->weight);
	struct quality selected_quality = event->quality;
	__cleanup_free char *samples = NULL;

	selected_quality.samples = event->sample_count;
	selected_quality.duration = profile_get_duration(profile);
	samples = quality_describe_samples(&selected_quality);
	if (profile->missing_fields & MISSING_COUNTS)
		heading_add(heading, key, "%s", weight_text);
	else
		heading_add(heading, key, "%s of %s; %s", weight_text,
			    profile_get_event_name(profile, event->id), samples);
	heading_add_losses(heading, profile, event);
	if (side == AFTER || diff->sides[BEFORE].selection != diff->sides[AFTER].selection)
		heading_add_warnings(heading, profile);
}

void diff_add_heading(struct heading *heading, const struct diff *diff)
{
	static const char *const scale_descriptions[] = {
		[SCALE_ABSOLUTE] = "absolute change",
		[SCALE_PER_SECOND] = "absolute change per second recorded",
		[SCALE_SHARE] = "change in each frame's share of its profile",
	};
	double before_duration =
		(double)profile_get_sampled_time(&diff->sides[BEFORE].selection->profile);
	double after_duration =
		(double)profile_get_sampled_time(&diff->sides[AFTER].selection->profile);
	enum change_scale scale = diff->options->scale;
	__cleanup_free char *total_text = diff_describe_change(diff, &diff->total_change);

	add_side(heading, "Before", diff, BEFORE);
	add_side(heading, "After", diff, AFTER);
	heading_add(heading, "Filters", "%s", diff->sides[BEFORE].selection->filters ?: "");
	heading_add(heading, "Scale", "%s%s", scale_descriptions[scale],
		    scale == SCALE_ABSOLUTE && before_duration && after_duration &&
				    fmax(before_duration, after_duration) >
					    MAX_DURATION_RATIO *
						    fmin(before_duration, after_duration) ?
			    "; the durations differ, so a steady load needs --per-second" :
			    "");
	if (diff->has_sample_counts)
		heading_add(
			heading, "Noise",
			PLUS_MINUS
			" is a %d%% confidence interval over all comparisons; a change within it is shown as unchanged",
			CHANGE_CONFIDENCE);
	else
		heading_add(
			heading, "Noise",
			"unknown, so every difference is shown; --samples treats weights as sample counts");
	if (scale != SCALE_SHARE)
		heading_add(heading, "Overall", "%s", total_text);
}

static bool exceeds_growth_limit(const struct change *change, double percent)
{
	return change->is_significant && 100 * change->delta > percent * change->values[BEFORE];
}

bool diff_report_growth(const struct diff *diff, double percent)
{
	__cleanup_free char *total_text = diff_describe_change(diff, &diff->total_change);
	u64 exceeded_count = exceeds_growth_limit(&diff->total_change, percent);

	if (exceeded_count)
		print_notice("the total grew by more than %g%%: %s", percent, total_text);
	array_for_each(row, &diff->rows) {
		__cleanup_free char *text = NULL;

		if (!exceeds_growth_limit(&row->total, percent) ||
		    row->total.values[AFTER] <
			    GROWTH_MIN_SHARE * diff->total_change.values[AFTER] ||
		    ++exceeded_count > GROWTH_MAX_NOTICES)
			continue;
		text = diff_describe_change(diff, &row->total);
		print_notice("%s grew by more than %g%%: %s",
			     label_get_name(&diff->tree.labels, row->label), percent, text);
	}
	if (exceeded_count > GROWTH_MAX_NOTICES)
		print_notice("%llu more exceeded the limit", exceeded_count - GROWTH_MAX_NOTICES);
	return exceeded_count;
}

static char *format_cell(const struct diff *diff, const struct diff_row *row, enum column column)
{
	const struct change *change =
		column == TOTAL_CHANGE || column >= TOTAL_BEFORE ? &row->total : &row->self;

	if (column <= TOTAL_CHANGE)
		return diff_describe_change(diff, change);
	return xstrdup(
		diff_format_value(
			diff, change->values[column == SELF_AFTER || column == TOTAL_AFTER], false)
			.text);
}

/* Prints @row, or the column titles if @row is NULL. */
static void print_row(FILE *out, const struct diff *diff, const struct diff_row *row,
		      const size_t *widths)
{
	fputc(row ? ' ' : '#', out);
	for (enum column column = SELF_CHANGE; column < NR_COLUMNS; column++) {
		__cleanup_free char *text =
			row ? format_cell(diff, row, column) : xstrdup(column_titles[column]);

		fprintf(out, " %*s%s ", (int)(widths[column] - text_get_width(text)), "", text);
	}
	fprintf(out, " %s\n", row ? label_get_name(&diff->tree.labels, row->label) : "Function");
}

int diff_write_table(FILE *out, const struct diff *diff)
{
	struct heading heading __cleanup(heading_deinit) = {};
	size_t widths[NR_COLUMNS];

	diff_add_heading(&heading, diff);
	heading_print(out, &heading);
	fputs("#\n", out);
	for (enum column column = SELF_CHANGE; column < NR_COLUMNS; column++) {
		widths[column] = strlen(column_titles[column]);
		array_for_each(row, &diff->rows) {
			__cleanup_free char *text = format_cell(diff, row, column);

			widths[column] = MAX(widths[column], text_get_width(text));
		}
	}
	print_row(out, diff, NULL, widths);
	array_for_each(row, &diff->rows)
		print_row(out, diff, row, widths);
	return 0;
}
