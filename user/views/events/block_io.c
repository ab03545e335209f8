// SPDX-License-Identifier: GPL-2.0-or-later
/* Latency histograms and the issuer table for block requests. */
#include "views/events/block_io.h"

#include "base/text.h"
#include "events/trace_events.h"
#include "profile/interval.h"
#include "analysis/groups.h"

#define FIRST_BUCKET_NS 1000ULL /* upper bound, which doubles for each later bucket */

static const struct caller_style issuer_style = { "^_*trace(iter)?_|^_*(blk_|bio_|submit_b)",
						  .kernel_depth = 2, .user_depth = 3 };

static const struct column histogram_columns[] = {
	{ "From", "from_ns", COLUMN_TIME },
	{ "Below", "below_ns", COLUMN_TIME },
	{ "Requests", "requests", COLUMN_BAR },
	{ 0 },
};

static const struct column issuer_columns[] = {
	{ "Requests", "requests", COLUMN_COUNT },
	{ "Bytes", "bytes", COLUMN_BYTES },
	{ "Total", "total_ns", COLUMN_TIME },
	{ "Average", "average_ns", COLUMN_TIME },
	{ "Max", "max_ns", COLUMN_TIME },
	{ "Op", "op", COLUMN_TEXT },
	{ "Command", "comm", COLUMN_TEXT },
	{ "Stack", "stack", COLUMN_TEXT },
	{ 0 },
};

struct request {
	const char *disk;
	u64 latency; /* nanoseconds, not clipped to the selected range */
	u32 bytes;
	u16 op;
	bool failed;
	bool unfinished;
};

struct requests {
	ARRAY(struct request) entries;
	struct groups issuers; /* keyed by operation, command and callers; @extra_sum is bytes */
};

static void requests_deinit(struct requests *requests)
{
	groups_deinit(&requests->issuers);
	array_deinit(&requests->entries);
}

/*
 * Returns the part of @sample's latency that lies in the selected range. The latency includes
 * @queue_time only if @options requests it.
 */
static u64 get_clipped_latency(const struct profile *profile, const struct sample *sample,
			       const struct block_io_options *options, u64 queue_time)
{
	struct interval range = { profile->start_time, profile->end_time };

	if (!options->includes_queue_time)
		return sample->weight;
	if (profile->has_range)
		queue_time = interval_get_length(
			interval_clip(sample_get_queue_wait(profile, sample), range));
	return sample->weight + queue_time;
}

static void collect_requests(struct requests *requests, const struct profile *profile,
			     const struct block_io_options *options)
{
	struct strtab *strings = &requests->issuers.strings;
	struct callers callers __cleanup(callers_deinit);

	callers_init(&callers, profile, strings, &issuer_style, options->table.caller_depth);
	array_for_each(sample, &profile->samples) {
		struct kflame_block fields;
		struct request request;
		struct group_key key;
		u64 clipped_latency;

		if (!profile_copy_fields(profile, sample, KFLAME_FIELDS_BLOCK, &fields,
					 sizeof(fields)))
			continue;
		fields.disk[sizeof(fields.disk) - 1] = '\0';
		if (options->disk && strcmp(options->disk, fields.disk) != 0)
			continue;
		request = (struct request){
			.disk = strtab_get_text(strings, strtab_intern(strings, fields.disk)),
			.latency = sample_get_unclipped(profile, sample).weight +
				   (options->includes_queue_time ? fields.queue_time : 0),
			.bytes = fields.bytes,
			.op = MIN(fields.op, KFLAME_BLOCK_OTHER),
			.failed = fields.failed,
			.unfinished = fields.flags & KFLAME_BLOCK_UNFINISHED,
		};
		*array_push(&requests->entries) = request;
		/* The issuer of a remapped request is already counted on the stacked disk. */
		if (fields.flags & KFLAME_BLOCK_REMAPPED && !options->disk)
			continue;
		key = (struct group_key){ { request.op, profile->threads.items[sample->thread].comm,
					    callers_format_stack(&callers, sample->stack) } };
		clipped_latency = get_clipped_latency(profile, sample, options, fields.queue_time);
		groups_add_clipped_interval(&requests->issuers, key, clipped_latency,
					    request.latency)
			->extra_sum += request.bytes;
	}
}

static int compare_disk_and_op(const struct request *a, const struct request *b)
{
	return (a->disk == b->disk ? 0 : strcmp(a->disk, b->disk)) ?: COMPARE(a->op, b->op);
}

static int compare_requests(const void *left, const void *right)
{
	const struct request *a = left, *b = right;

	return compare_disk_and_op(a, b) ?: COMPARE(a->latency, b->latency);
}

static void fill_histogram(struct table *table, const struct request *request,
			   const struct request *end)
{
	for (u64 lower_bound = 0, upper_bound = FIRST_BUCKET_NS; request < end;
	     lower_bound = upper_bound, upper_bound *= 2) {
		const struct request *first = request;

		while (request < end &&
		       (request->latency < upper_bound || upper_bound > UINT64_MAX / 2))
			request++;
		if (request > first || table->rows.count)
			*array_push(&table->rows) = (struct row){
				{ { lower_bound }, { upper_bound }, { request - first } }
			};
	}
}

/*
 * Writes the statistics and histogram of the requests in [@first, @end), which have the same disk
 * and operation and are sorted by latency. @devices is the JSON array, or NULL for text.
 */
static void write_device_histogram(struct table_writer *writer, struct json_object *devices,
				   const struct request *first, const struct request *end)
{
	struct table table __cleanup(table_deinit) = { histogram_columns };
	struct json_object *object = devices ? json_append_object(devices) : NULL;
	u64 count = end - first, bytes = 0, total_latency = 0, failed_count = 0,
	    unfinished_count = 0;
	u64 median = first[(count - 1) / 2].latency;
	u64 p99 = first[howmany(count * 99, 100) - 1].latency;
	__cleanup_free char *title = NULL;

	for (const struct request *request = first; request < end; request++) {
		bytes += request->bytes;
		total_latency += request->latency;
		failed_count += request->failed;
		unfinished_count += request->unfinished;
	}
	title = xasprintf(
		"%s %s: %s request%s, %s, %s failed; average %s, median %s, 99%% %s, max %s",
		first->disk, get_block_op_name(first->op), format_count(count).text,
		get_plural_suffix(count), format_bytes(bytes).text, format_count(failed_count).text,
		format_duration(total_latency / count).text, format_duration(median).text,
		format_duration(p99).text, format_duration(end[-1].latency).text);
	if (unfinished_count)
		text_append(&title, "; %s unfinished, timed to the end of the recording",
			    format_count(unfinished_count).text);
	if (object) {
		json_add_text(object, "disk", first->disk);
		json_add_text(object, "op", get_block_op_name(first->op));
		json_add_number(object, "requests", count);
		json_add_number(object, "bytes", bytes);
		json_add_number(object, "failed", failed_count);
		json_add_number(object, "unfinished", unfinished_count);
		json_add_number(object, "average_ns", total_latency / count);
		json_add_number(object, "median_ns", median);
		json_add_number(object, "p99_ns", p99);
		json_add_number(object, "max_ns", end[-1].latency);
	}
	fill_histogram(&table, first, end);
	table_writer_add(writer, &table, title, object, "histogram");
}

static void write_issuer_table(struct table_writer *writer, const struct profile *profile,
			       const struct groups *issuers, bool has_requests)
{
	struct table table __cleanup(table_deinit) = { issuer_columns };

	array_for_each(group, &issuers->entries)
		*array_push(&table.rows) = (struct row){ {
			{ group->count },
			{ group->extra_sum },
			{ group->total },
			{ group_get_average(group) },
			{ group->max },
			{ .text = get_block_op_name(group->key.values[0]) },
			{ .text = profile_get_comm(profile, group->key.values[1]) },
			{ .text = groups_get_text(issuers, group, 2) },
		} };
	table_writer_add_ranked(writer, &table, 2, has_requests ? "By issuer" : "No block requests",
				"issuers");
}

int block_io_write(FILE *out, const struct selection *selection,
		   const struct block_io_options *options)
{
	struct requests requests __cleanup(requests_deinit) = {};
	struct json_object *devices;
	struct table_writer writer;

	groups_init(&requests.issuers);
	if (find_event_by_name(&selection->profile, BLOCK_EVENT) < 0)
		return fail(
			"this input has no block requests: record them with 'kflame io record'");
	collect_requests(&requests, &selection->profile, options);
	if (!requests.entries.count && options->disk_error)
		return fail("--disk: no selected request is on '%s', and %s", options->disk,
			    options->disk_error);
	array_sort(&requests.entries, compare_requests);
	table_writer_begin(&writer, out, selection, &options->table);
	devices = writer.json ? json_add_array(writer.json, "devices") : NULL;
	for (size_t first = 0, end = 0; first < requests.entries.count; first = end) {
		while (end < requests.entries.count &&
		       !compare_disk_and_op(&requests.entries.items[first],
					    &requests.entries.items[end]))
			end++;
		write_device_histogram(&writer, devices, requests.entries.items + first,
				       requests.entries.items + end);
	}
	write_issuer_table(&writer, &selection->profile, &requests.issuers, requests.entries.count);
	table_writer_end(&writer);
	return 0;
}
