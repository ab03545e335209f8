// SPDX-License-Identifier: GPL-2.0-or-later
/* Writes the metrics and stage histograms of a benchmark as text, CSV or JSON. */
#include "overhead/results.h"

#include <math.h>

#include "base/error.h"
#include "base/text.h"
#include "views/heading.h"
#include "views/table.h"

static const char *const metric_keys[NR_METRICS] = {
	"elapsed_ns", "cpu_ns", "slowdown_percent", "added_cpu_ns", "fixed_cpu_ns", "sample_cpu_ns",
	"samples",    "lost",	"truncated",	    "file_bytes",
};

static const struct {
	const char *title;
	const char *key;
} stage_names[KFLAME_NR_STAGES] = {
	{ "Kernel walk", "kernel_walk" },
	{ "User walk", "user_walk" },
	{ "Ring", "ring" },
	{ "Timer latency", "lateness" },
};

static const struct column config_columns[] = {
	{ "Profiler" },
	{ "Event" },
	{ "Stacks" },
	{ "Hz", .kind = COLUMN_COUNT },
	{ "Samples", .kind = COLUMN_COUNT },
	{ "Lost", .kind = COLUMN_COUNT },
	{ "Slowdown, %", .kind = COLUMN_RIGHT_ALIGNED },
	{ "CPU per sample, us", .kind = COLUMN_RIGHT_ALIGNED },
	{ "Fixed CPU, ms", .kind = COLUMN_RIGHT_ALIGNED },
	{ 0 },
};

static const struct column bucket_columns[] = {
	{ "From", "from_ns", COLUMN_TIME },
	{ "Below", "below_ns", COLUMN_TIME },
	{ "Samples", "samples", COLUMN_BAR },
	{ 0 },
};

static struct number_text format_mean(const struct running_stats *stats, double unit)
{
	struct number_text number = { "-" };

	if (stats->count > 1)
		snprintf(number.text, sizeof(number.text), "%.2f +- %.2f", stats->mean / unit,
			 confidence_get_margin(stats) / unit);
	else if (stats->count)
		snprintf(number.text, sizeof(number.text), "%.2f", stats->mean / unit);
	return number;
}

/*
 * Adds a row to @table for each bucket of @histogram, except the empty ones at both ends. Returns
 * the number of samples.
 */
static u64 fill_buckets(struct table *table, const struct kflame_histogram *histogram)
{
	size_t row_count = 0;
	u64 sample_count = 0;

	for (int i = 0; i < KFLAME_HISTOGRAM_BUCKETS; i++) {
		sample_count += histogram->counts[i];
		if (sample_count)
			*array_push(&table->rows) = (struct row){
				{ { (1ULL << i) / 2 }, { 1ULL << i }, { histogram->counts[i] } }
			};
		if (histogram->counts[i])
			row_count = table->rows.count;
	}
	table->rows.count = row_count;
	return sample_count;
}

static void add_stage(struct table_writer *writer, const struct benchmark_config *config,
		      enum kflame_stage stage)
{
	struct table table __cleanup(table_deinit) = { bucket_columns };
	const struct kflame_stage_times *times = &config->stage_times;
	u64 sample_count = fill_buckets(&table, &times->histograms[stage]), frame_count, cache_hits,
	    mean;
	__cleanup_free char *title = NULL;
	struct json_object *object = NULL;

	if (!sample_count)
		return;
	mean = times->histograms[stage].total / sample_count;
	frame_count = stage < KFLAME_NR_WALKS ? times->nr_frames[stage] : 0;
	cache_hits = frame_count ? frame_count - times->nr_cache_misses[stage] : 0;
	text_append(&title, "%s, %s with %s%s: mean %s", stage_names[stage].title, config->event,
		    config->unwinder, benchmark_config_format_rate(config).text,
		    format_duration(mean).text);
	if (frame_count)
		text_append(&title, " for %.1f frames, %.1f%% of them cached",
			    (double)frame_count / (double)sample_count,
			    get_percent(cache_hits, frame_count));
	if (writer->json) {
		object = json_add_object(writer->json, stage_names[stage].key);
		json_add_number(object, "samples", sample_count);
		json_add_number(object, "mean_ns", mean);
	}
	if (writer->json && frame_count) {
		json_add_number(object, "frames", frame_count);
		json_add_number(object, "cache_hits", cache_hits);
	}
	table_writer_add(writer, &table, title, object, "histogram");
}

static void add_stages(struct table_writer *writer, const struct benchmark_config *config)
{
	for (enum kflame_stage stage = 0; stage < KFLAME_NR_STAGES; stage++)
		add_stage(writer, config, stage);
}

static char *format_command(const struct benchmark *benchmark)
{
	char *text = NULL;

	for (char *const *argument = benchmark->command; *argument; argument++)
		text_append(&text, "%s%s", text ? " " : "", *argument);
	return text;
}

/* Returns an allocated warning if the noise exceeds the overhead of @config, or NULL. */
static char *describe_noise(const struct benchmark_config *config)
{
	bool in_slowdown = confidence_is_noise(&config->metrics[METRIC_SLOWDOWN]);
	bool in_sample_cpu = confidence_is_noise(&config->metrics[METRIC_SAMPLE_CPU]);

	if (!in_slowdown && !in_sample_cpu)
		return NULL;
	return xasprintf("%s, %s with %s%s: the noise exceeds the effect on the %s%s%s",
			 profiler_names[config->profiler], config->event, config->unwinder,
			 benchmark_config_format_rate(config).text, in_slowdown ? "slowdown" : "",
			 in_slowdown && in_sample_cpu ? " and the " : "",
			 in_sample_cpu ? "CPU time per sample" : "");
}

/* Writes the warnings as comments to @out, or as notices if @out is NULL. */
static void warn_about_noise(FILE *out, const struct benchmark *benchmark)
{
	struct heading heading __cleanup(heading_deinit) = {};

	array_for_each(config, &benchmark->configs) {
		__cleanup_free char *text = describe_noise(config);

		heading_add(&heading, "Warning", "%s", text ?: "");
	}
	if (heading.lines.count)
		heading_add(&heading, "",
			    "raise --repeat, or use a longer command or a quieter machine");
	if (out) {
		heading_print(out, &heading);
		return;
	}
	array_for_each(line, &heading.lines)
		print_notice("%s", line->text);
}

void results_write_text(FILE *out, const struct benchmark *benchmark)
{
	const struct running_stats *baseline = benchmark->configs.items->metrics;
	__cleanup_free struct number_text(*texts)[3] =
		xcalloc(benchmark->configs.count, sizeof(*texts));
	__cleanup_free char *command = format_command(benchmark),
			    *escaped_command = text_escape_unprintable(command);
	struct table table __cleanup(table_deinit) = { config_columns };
	struct table_writer writer = { out };

	fprintf(out, "# Command  %s\n", escaped_command);
	fprintf(out, "# Baseline %s ms, and %s ms of CPU time\n",
		format_mean(&baseline[METRIC_ELAPSED], 1e6).text,
		format_mean(&baseline[METRIC_CPU], 1e6).text);
	fprintf(out, "# Rounds   %llu, shuffled with seed %llu\n", benchmark->nr_rounds,
		benchmark->seed);
	warn_about_noise(out, benchmark);
	for (size_t i = 1; i < benchmark->configs.count; i++) {
		const struct benchmark_config *config = &benchmark->configs.items[i];

		texts[i][0] = format_mean(&config->metrics[METRIC_SLOWDOWN], 1);
		texts[i][1] = format_mean(&config->metrics[METRIC_SAMPLE_CPU], 1e3);
		texts[i][2] = format_mean(&config->metrics[METRIC_FIXED_CPU], 1e6);
		*array_push(&table.rows) = (struct row){ {
			{ .text = profiler_names[config->profiler] },
			{ .text = config->event },
			{ .text = config->unwinder },
			{ config->rate },
			{ llround(config->metrics[METRIC_SAMPLES].mean) },
			{ (u64)ceil(config->metrics[METRIC_LOST].mean) },
			{ .text = texts[i][0].text },
			{ .text = texts[i][1].text },
			{ .text = texts[i][2].text },
		} };
	}
	if (table.rows.count)
		table_writer_add(&writer, &table, "Means, with 95% confidence intervals", NULL,
				 NULL);
	array_for_each(config, &benchmark->configs)
		add_stages(&writer, config);
}

static void write_csv_field(FILE *out, const char *text)
{
	__cleanup_free char *printable = text_escape_unprintable(text ?: "");
	const char *quote = strpbrk(printable, ",\"") ? "\"" : "";

	fputs(quote, out);
	for (const char *cursor = printable; *cursor; cursor++)
		fprintf(out, "%s%c", *cursor == '"' ? "\"" : "", *cursor);
	fprintf(out, "%s,", quote);
}

void results_write_csv(FILE *out, const struct benchmark *benchmark)
{
	warn_about_noise(NULL, benchmark);
	fputs("profiler,event,unwinder,rate", out);
	for (int i = 0; i < NR_METRICS; i++)
		fprintf(out, ",%s,%s_margin", metric_keys[i], metric_keys[i]);
	fputc('\n', out);
	array_for_each(config, &benchmark->configs) {
		write_csv_field(out, profiler_names[config->profiler]);
		write_csv_field(out, config->event);
		write_csv_field(out, config->unwinder);
		fprintf(out, "%llu", config->rate);
		for (const struct running_stats *stats = config->metrics;
		     stats < config->metrics + NR_METRICS; stats++) {
			fputc(',', out);
			if (stats->count)
				fprintf(out, "%.3f", stats->mean);
			fputc(',', out);
			if (stats->count > 1)
				fprintf(out, "%.3f", confidence_get_margin(stats));
		}
		fputc('\n', out);
	}
}

static void add_config_to_json(struct json_object *object, const struct benchmark_config *config)
{
	json_add_text(object, "profiler", profiler_names[config->profiler]);
	if (config->event) {
		json_add_text(object, "event", config->event);
		json_add_text(object, "unwinder", config->unwinder);
		json_add_number(object, "rate", config->rate);
	}
	for (int i = 0; i < NR_METRICS; i++) {
		const struct running_stats *stats = &config->metrics[i];
		struct json_object *metric_object =
			stats->count ? json_add_object(object, metric_keys[i]) : NULL;

		if (metric_object)
			json_add_real(metric_object, "mean", stats->mean);
		if (stats->count > 1)
			json_add_real(metric_object, "margin", confidence_get_margin(stats));
		if (metric_object && (i == METRIC_SLOWDOWN || i == METRIC_SAMPLE_CPU))
			json_object_object_add(metric_object, "noise_exceeds_effect",
					       json_object_new_boolean(confidence_is_noise(stats)));
	}
	add_stages(&(struct table_writer){ .json = object }, config);
}

void results_write_json(FILE *out, const struct benchmark *benchmark)
{
	__cleanup_free char *command = format_command(benchmark);
	struct json_object *root = json_object_new_object(), *results;

	warn_about_noise(NULL, benchmark);
	json_add_text(root, "command", command);
	json_add_number(root, "rounds", benchmark->nr_rounds);
	json_add_number(root, "seed", benchmark->seed);
	results = json_add_array(root, "results");
	array_for_each(config, &benchmark->configs)
		add_config_to_json(json_append_object(results), config);
	json_print(out, root);
}
