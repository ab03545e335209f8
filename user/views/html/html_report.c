// SPDX-License-Identifier: GPL-2.0-or-later
/* Converts a profile's events, threads and samples to the data of an HTML report. */
#include "views/html/html_report.h"

#include "profile/source_lines.h"
#include "views/html/data.h"

#define NSEC_PER_USEC 1000

/*
 * A sample site: a leaf node and its source line. There are far fewer sites than nodes, so a
 * sample's site index encodes in fewer bytes than a node index.
 */
struct site {
	u32 node; /* node index in the report */
	u32 line; /* string id in site_table.lines; 0 if unknown */
};

struct site_table {
	ARRAY(struct site) entries;
	struct hash_index index;
	struct site key; /* lookup key for is_same_site() */
	struct strtab lines; /* formatted source locations */
	u32 *frame_lines; /* string id in @lines of each frame; 0 until it is interned */
};

struct html_report {
	struct html_data data;
	const struct selection *selection;
	const struct flame_options *options;
};

/* Returns the first sample of @event at or after @index, or NULL if there is none. */
static const struct sample *find_sample(const struct profile *profile, u32 event, size_t index)
{
	while (index < profile->samples.count && profile->samples.items[index].event != event)
		index++;
	return index < profile->samples.count ? &profile->samples.items[index] : NULL;
}

#define for_each_sample(sample, profile, event)                                    \
	for (const struct sample *sample = find_sample(profile, event, 0); sample; \
	     sample = find_sample(profile, event, sample - (profile)->samples.items + 1))

bool is_html_path(const char *path)
{
	const char *extension = strrchr(path, '.') ?: "";

	return !strcasecmp(extension, ".html") || !strcasecmp(extension, ".htm");
}

static bool is_same_site(const void *data, u32 id)
{
	const struct site_table *sites = data;

	return !memcmp(&sites->entries.items[id], &sites->key, sizeof(sites->key));
}

static u32 intern_site(struct site_table *sites, struct site site)
{
	u32 hash = hash_u64_pair(site.node, site.line), id;

	sites->key = site;
	id = hash_index_find(&sites->index, hash, is_same_site, sites);
	if (id == HASH_INDEX_NOT_FOUND) {
		id = sites->entries.count;
		*array_push(&sites->entries) = site;
		hash_index_add(&sites->index, hash, id);
	}
	return id;
}

static u32 intern_source_line(struct site_table *sites, const struct profile *profile, u32 stack)
{
	u32 frame_id = profile->stacks.items[stack].frame;
	__cleanup_free char *text = NULL;

	if (!stack || !profile->sources.items[profile->frames.items[frame_id].source].line)
		return 0;
	if (!sites->frame_lines[frame_id]) {
		text = sources_format_location(profile, &profile->frames.items[frame_id]);
		sites->frame_lines[frame_id] = strtab_intern(&sites->lines, text);
	}
	return sites->frame_lines[frame_id];
}

static void add_site_table(struct html_data *data, struct json_object *object,
			   const struct site_table *sites)
{
	struct json_object *lines = json_add_array(object, "lines");

	array_for_each(line, &sites->lines.entries)
		json_object_array_add(lines, json_create_text(line->text));
	array_for_each(site, &sites->entries)
		html_data_put_value(data, site->node);
	html_data_end_column(data, object, "siteNodes");
	array_for_each(site, &sites->entries)
		html_data_put_value(data, site->line);
	html_data_end_column(data, object, "siteLines");
}

static void add_sites(struct html_report *report, struct json_object *object, u32 event,
		      const struct tree *tree, const u32 *leaves)
{
	const struct profile *profile = &report->selection->profile;
	struct html_indexes indexes __cleanup(html_indexes_deinit) =
		html_data_add_tree(&report->data, object, tree);
	struct site_table sites = { .frame_lines = XCNEWVEC(u32, profile->frames.count) };

	strtab_init(&sites.lines);
	hash_index_init(&sites.index);
	for_each_sample(sample, profile, event) {
		struct site site = { indexes.nodes[leaves[sample - profile->samples.items]],
				     intern_source_line(&sites, profile, sample->stack) };

		html_data_put_value(&report->data, intern_site(&sites, site));
	}
	html_data_end_column(&report->data, object, "sites");
	add_site_table(&report->data, object, &sites);
	free(sites.frame_lines);
	strtab_deinit(&sites.lines);
	hash_index_deinit(&sites.index);
	array_deinit(&sites.entries);
}

/*
 * Adds the "steps" and "durations" columns of @event. Start times are in microseconds from the
 * start of the window, and each is stored as a zigzag-encoded delta from the previous one (the sign
 * is in the lowest bit). Durations are in nanoseconds, and 0 for point samples.
 */
static void add_times(struct html_report *report, struct json_object *object, u32 event)
{
	const struct profile *profile = &report->selection->profile;
	s64 previous_time = 0;

	for_each_sample(sample, profile, event) {
		u64 start = sample_get_interval(profile, sample).start;
		s64 time = (s64)(start - profile->start_time) / NSEC_PER_USEC;

		if (!sample_is_interval(sample))
			time = sample->timing == TIMING_POINT ? MAX(time, 0) : 0;
		html_data_put_value(&report->data, time >= previous_time ?
							   2 * (time - previous_time) :
							   2 * (previous_time - time) - 1);
		previous_time = time;
	}
	html_data_end_column(&report->data, object, "steps");
	for_each_sample(sample, profile, event)
		html_data_put_value(&report->data,
				    interval_get_length(sample_get_interval(profile, sample)));
	html_data_end_column(&report->data, object, "durations");
	json_add_number(object, "weightsAreCounts", report->options->stacks.by_samples);
}

static void add_samples(struct html_report *report, struct json_object *object, u32 event)
{
	const struct profile *profile = &report->selection->profile;
	struct html_data *data = &report->data;

	add_times(report, object, event);
	for_each_sample(sample, profile, event)
		html_data_put_value(
			data, stack_tree_get_weight(profile, &report->options->stacks, sample));
	html_data_end_column(data, object, "weights");
	for_each_sample(sample, profile, event)
		html_data_put_value(data, sample->thread);
	html_data_end_column(data, object, "threads");
	for_each_sample(sample, profile, event)
		html_data_put_value(data, sample->cpu);
	html_data_end_column(data, object, "cpus");
	for_each_sample(sample, profile, event)
		html_data_put_value(data, sample->context);
	html_data_end_column(data, object, "contexts");
}

static int add_event(struct html_report *report, const struct selected_event *event)
{
	const struct profile *profile = &report->selection->profile;
	__cleanup_free u32 *leaves = XNEWVEC(u32, profile->samples.count);
	struct stack_tree_options options = report->options->stacks;
	struct stack_tree stacks __cleanup(stack_tree_deinit);
	struct heading heading = {};
	struct json_object *object;

	options.leaves = leaves;
	if (stack_tree_build(&stacks, profile, event->id, &options, NULL, NULL))
		return -1;
	object = html_data_add_event(&report->data, profile_get_event_name(profile, event->id),
				     stacks.unit, stacks.decimals);
	heading_add_event(&heading, report->selection, event);
	heading_add_quality_causes(&heading, &event->quality);
	heading_add_losses(&heading, profile, event);
	html_data_add_heading(object, "heading", &heading);
	add_sites(report, object, event->id, &stacks.tree, leaves);
	add_samples(report, object, event->id);
	return 0;
}

/*
 * Appends the threads of @profile to @threads. The report may be shared, so a thread with no
 * samples after filtering is written as null.
 */
static void add_threads(struct json_object *threads, const struct profile *profile)
{
	__cleanup_free bool *has_samples = XCNEWVEC(bool, profile->threads.count);

	array_for_each(sample, &profile->samples)
		has_samples[sample->thread] = true;
	for (u32 id = 0; id < profile->threads.count; id++) {
		if (has_samples[id])
			json_add_thread(json_append_object(threads), profile, id);
		else
			json_object_array_add(threads, NULL);
	}
}

static void add_profile_description(struct json_object *root, const struct selection *selection)
{
	const struct profile *profile = &selection->profile;
	struct heading heading = {};

	json_add_profile(root, profile);
	add_threads(json_add_array(root, "threads"), profile);
	heading_add_scope(&heading, selection);
	heading_add_notices(&heading, profile);
	heading_add_warnings(&heading, profile);
	html_data_add_heading(root, "heading", &heading);
}

/*
 * Returns the missing fields of @profile, plus MISSING_TIMES if any sample's timing is unknown.
 * Aggregated durations have no real timestamps, so the report must not offer a timeline.
 */
static u32 get_missing_fields(const struct profile *profile)
{
	array_for_each(sample, &profile->samples) {
		if (sample->timing == TIMING_UNKNOWN)
			return profile->missing_fields | MISSING_TIMES;
	}
	return profile->missing_fields;
}

int html_report_write(FILE *out, const struct selection *selection,
		      const struct flame_options *options)
{
	struct html_report report = { .selection = selection, .options = options };
	int result = 0;

	html_data_init(&report.data, options, get_missing_fields(&selection->profile));
	add_profile_description(report.data.root, selection);
	for (size_t i = 0; !result && i < selection->events.count; i++)
		result = add_event(&report, &selection->events.items[i]);
	if (!result)
		html_data_write(out, &report.data);
	html_data_deinit(&report.data);
	return result;
}
