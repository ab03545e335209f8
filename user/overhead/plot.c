// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Writes an SVG with charts of slowdown and of CPU time per sample against the sampling rate, on a
 * logarithmic axis. Each series has a color and a line style.
 */
#include <math.h>

#include "overhead/results.h"
#include "views/xml.h"

#define CHART_WIDTH 380
#define CHART_HEIGHT 280
#define MARGIN 70
#define CHART_TOP 40
#define LINE_HEIGHT 20
#define INSET 25 /* horizontal padding before the first rate and after the last */

struct chart {
	FILE *out;
	const struct benchmark *benchmark;
	enum benchmark_metric metric;
	double unit; /* divisor from the metric's unit to the axis unit */
	double left; /* x coordinate of the left edge */
	double min_value, max_value, step; /* range and tick interval of the y axis */
	double min_rate, max_rate; /* range of the x axis, in Hz */
};

/* A palette that color-blind readers can distinguish. */
static const char *const colors[] = { "#0072b2", "#d55e00", "#009e73", "#cc79a7",
				      "#e69f00", "#56b4e9", "#000000" };

static double get_error_margin(const struct running_stats *stats)
{
	return stats->count > 1 ? confidence_get_margin(stats) : 0;
}

static void compute_axis_ranges(struct chart *chart)
{
	double min_step, magnitude;

	chart->min_rate = INFINITY;
	array_for_each(config, &chart->benchmark->configs) {
		const struct running_stats *stats = &config->metrics[chart->metric];

		if (!config->rate)
			continue;
		chart->min_value = fmin(chart->min_value,
					(stats->mean - get_error_margin(stats)) / chart->unit);
		chart->max_value = fmax(chart->max_value,
					(stats->mean + get_error_margin(stats)) / chart->unit);
		chart->min_rate = fmin(chart->min_rate, (double)config->rate);
		chart->max_rate = fmax(chart->max_rate, (double)config->rate);
	}
	min_step = fmax(chart->max_value - chart->min_value, 1e-3) / 6;
	magnitude = pow(10, floor(log10(min_step)));
	chart->step = magnitude * (min_step <= 2 * magnitude ? 2 :
				   min_step <= 5 * magnitude ? 5 :
							       10);
	chart->min_value = chart->step * floor(chart->min_value / chart->step);
	chart->max_value = chart->step * fmax(ceil(chart->max_value / chart->step), 1);
}

static double get_rate_x(const struct chart *chart, u64 rate)
{
	double span = log(chart->max_rate / chart->min_rate);
	double fraction = span ? log((double)rate / chart->min_rate) / span : 0.5;

	return chart->left + INSET + fraction * (CHART_WIDTH - 2 * INSET);
}

static double get_value_y(const struct chart *chart, double value)
{
	return CHART_TOP +
	       CHART_HEIGHT * (chart->max_value - value) / (chart->max_value - chart->min_value);
}

/* Returns whether @config starts a series: consecutive configurations that differ only in rate. */
static bool is_series_start(const struct benchmark_config *config)
{
	return config->profiler != config[-1].profiler || config->event != config[-1].event ||
	       config->unwinder != config[-1].unwinder;
}

static void draw_axes(const struct chart *chart, const char *title)
{
	const struct benchmark *benchmark = chart->benchmark;
	FILE *out = chart->out;

	fprintf(out, "<text x='%g' y='%d' font-weight='bold'>%s</text>\n", chart->left,
		CHART_TOP - 15, title);
	for (long i = lround(chart->min_value / chart->step);
	     i <= lround(chart->max_value / chart->step); i++) {
		double value = (double)i * chart->step, y = get_value_y(chart, value);

		fprintf(out, "<path d='M%g %.1fh%d' stroke='%s'/>\n", chart->left, y, CHART_WIDTH,
			i ? "#ddd" : "#555");
		fprintf(out, "<text x='%g' y='%.1f' text-anchor='end'>%g</text>\n", chart->left - 6,
			y + 4, value);
	}
	for (size_t i = 1; i < benchmark->configs.count; i++) {
		const struct benchmark_config *config = &benchmark->configs.items[i];

		if (!config->rate)
			continue;
		if (config[-1].rate && is_series_start(config))
			break;
		fprintf(out, "<text x='%.1f' y='%d' text-anchor='middle'>%s</text>\n",
			get_rate_x(chart, config->rate), CHART_TOP + CHART_HEIGHT + LINE_HEIGHT,
			format_count(config->rate).text);
	}
	fprintf(out, "<text x='%g' y='%d' text-anchor='middle'>Requested rate, Hz</text>\n",
		chart->left + CHART_WIDTH / 2.0, CHART_TOP + CHART_HEIGHT + 2 * LINE_HEIGHT);
}

static void draw_line(FILE *out, const struct benchmark_config *config, const char *color,
		      double x1, double y1, double x2, double y2)
{
	fprintf(out, "<path d='M%.1f %.1fL%.1f %.1f' stroke='%s' stroke-width='2'%s/>\n", x1, y1,
		x2, y2, color, config->profiler == PROFILER_PERF ? " stroke-dasharray='6 4'" : "");
}

static void draw_point(const struct chart *chart, const struct benchmark_config *config,
		       const char *color)
{
	const struct running_stats *stats = &config->metrics[chart->metric];
	const struct running_stats *previous_stats = &config[-1].metrics[chart->metric];
	double mean = stats->mean / chart->unit, margin = get_error_margin(stats) / chart->unit;
	double x = get_rate_x(chart, config->rate), y = get_value_y(chart, mean);

	if (!stats->count || !config->rate)
		return;
	if (!is_series_start(config) && previous_stats->count)
		draw_line(chart->out, config, color, get_rate_x(chart, config[-1].rate),
			  get_value_y(chart, previous_stats->mean / chart->unit), x, y);
	fprintf(chart->out, "<path d='M%.1f %.1fh8h-4V%.1fh-4h8' fill='none' stroke='%s'/>\n",
		x - 4, get_value_y(chart, mean - margin), get_value_y(chart, mean + margin), color);
	fprintf(chart->out,
		"<circle cx='%.1f' cy='%.1f' r='4' fill='%s'><title>%.2f</title></circle>\n", x, y,
		color, mean);
}

static void draw_legend_entry(FILE *out, const struct benchmark_config *config, const char *color,
			      size_t series_index)
{
	__cleanup_free char *name = xasprintf("%s, %s, %s", profiler_names[config->profiler],
					      config->event, config->unwinder);
	double y = CHART_TOP + CHART_HEIGHT + (3 + (double)series_index) * LINE_HEIGHT;

	draw_line(out, config, color, MARGIN, y - 4, MARGIN + 30, y - 4);
	fprintf(out, "<text x='%d' y='%g'>", MARGIN + 38, y);
	xml_put_text(out, name, false);
	fputs("</text>\n", out);
}

static void draw_chart(struct chart chart, const char *title, bool with_legend)
{
	size_t series_count = 0;

	compute_axis_ranges(&chart);
	draw_axes(&chart, title);
	for (size_t i = 1; i < chart.benchmark->configs.count; i++) {
		const struct benchmark_config *config = &chart.benchmark->configs.items[i];
		const char *color;

		series_count += is_series_start(config);
		color = colors[(series_count - 1) % ARRAY_SIZE(colors)];
		draw_point(&chart, config, color);
		if (with_legend && is_series_start(config))
			draw_legend_entry(chart.out, config, color, series_count - 1);
	}
}

void results_write_plot(FILE *out, const struct benchmark *benchmark)
{
	size_t series_count = 0;

	for (size_t i = 1; i < benchmark->configs.count; i++)
		series_count += is_series_start(&benchmark->configs.items[i]);
	fprintf(out,
		"<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%zu' "
		"font-family='sans-serif' font-size='13'>\n"
		"<rect width='100%%' height='100%%' fill='white'/>\n",
		2 * (MARGIN + CHART_WIDTH) + LINE_HEIGHT,
		CHART_TOP + CHART_HEIGHT + (3 + series_count) * LINE_HEIGHT);
	draw_chart((struct chart){ out, benchmark, METRIC_SLOWDOWN, 1, MARGIN },
		   "Slowdown of the command, %", true);
	draw_chart(
		(struct chart){ out, benchmark, METRIC_SAMPLE_CPU, 1e3, 2 * MARGIN + CHART_WIDTH },
		"CPU time per sample, &#181;s", false);
	fputs("</svg>\n", out);
}
