// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Writer for the Firefox Profiler's processed format, version 47, which the viewer upgrades. Its
 * Gecko format is simpler, but has no weights. Each thread has separate tables, with an array for
 * each column. Frame N, function N and string N of a thread all represent the same label.
 */
#include "base/number_format.h"
#include "formats/export.h"
#include "formats/json/timeline.h"

#define MILLISECOND_DECIMALS 6

/* Maps profile-wide ids to rows in one thread's table. */
struct row_map {
	u32 *rows; /* by id: row index plus 1, or 0 if the thread does not use it */
	ARRAY(u32) ids; /* by row: profile-wide id */
};

struct writer {
	FILE *out;
	struct timeline timeline;
	const struct timeline_track *track;
	struct row_map stacks;
	struct row_map labels;
	struct row_map objects; /* keyed by the string id of the object name in the labels */
};

/* Returns a column's value in @row, or -1 for null. */
typedef s64 get_cell_fn(const struct writer *writer, size_t row);

static void row_map_add(struct row_map *map, u32 id)
{
	if (!map->rows[id]) {
		*array_push(&map->ids) = id;
		map->rows[id] = map->ids.count;
	}
}

static void row_map_clear(struct row_map *map)
{
	while (map->ids.count)
		map->rows[map->ids.items[--map->ids.count]] = 0;
}

/*
 * Assigns rows to the stacks, labels and objects of the current track. The format requires a
 * stack's prefix (its parent) to have an earlier row.
 */
static void assign_track_rows(struct writer *writer)
{
	const struct timeline *timeline = &writer->timeline;
	ARRAY(u32) path = {};

	for (size_t i = 0; i < writer->track->count; i++) {
		u32 stack = writer->track->samples[i].stack;

		if (!stack)
			row_map_add(&writer->stacks, 0);
		for (; stack && !writer->stacks.rows[stack];
		     stack = timeline->profile->stacks.items[stack].parent)
			*array_push(&path) = stack;
		while (path.count)
			row_map_add(&writer->stacks, path.items[--path.count]);
	}
	array_deinit(&path);
	array_for_each(stack, &writer->stacks.ids)
		row_map_add(&writer->labels, timeline->stack_labels[*stack]);
	array_for_each(label, &writer->labels.ids)
		row_map_add(&writer->objects, timeline->labels.entries.items[*label].object);
}

static s64 get_row_index(const struct writer *writer, size_t row)
{
	return (s64)row;
}

static s64 get_sample_stack(const struct writer *writer, size_t row)
{
	return writer->stacks.rows[writer->track->samples[row].stack] - 1;
}

static s64 get_stack_prefix(const struct writer *writer, size_t row)
{
	u32 parent = writer->timeline.profile->stacks.items[writer->stacks.ids.items[row]].parent;

	return parent ? (s64)writer->stacks.rows[parent] - 1 : -1;
}

static s64 get_stack_frame(const struct writer *writer, size_t row)
{
	return writer->labels.rows[writer->timeline.stack_labels[writer->stacks.ids.items[row]]] -
	       1;
}

/* Returns an index into the categories of write_meta(), which follow enum label_kind. */
static s64 get_frame_category(const struct writer *writer, size_t row)
{
	return MIN(label_get_kind(&writer->timeline.labels, writer->labels.ids.items[row]),
		   LABEL_TRUNCATED);
}

static s64 get_stack_category(const struct writer *writer, size_t row)
{
	return get_frame_category(writer, get_stack_frame(writer, row));
}

static s64 get_function_resource(const struct writer *writer, size_t row)
{
	return writer->objects
		       .rows[writer->timeline.labels.entries.items[writer->labels.ids.items[row]]
				     .object] -
	       1;
}

static s64 get_resource_name(const struct writer *writer, size_t row)
{
	return (s64)writer->labels.ids.count + (s64)row;
}

struct column {
	const char *name;
	const char *constant; /* JSON value of every row if @get_cell is NULL */
	get_cell_fn *get_cell;
};

static const struct column stack_columns[] = {
	{ "prefix", NULL, get_stack_prefix },
	{ "frame", NULL, get_stack_frame },
	{ "category", NULL, get_stack_category },
	{ "subcategory", "0" },
	{ NULL },
};
static const struct column frame_columns[] = {
	{ "func", NULL, get_row_index },
	{ "category", NULL, get_frame_category },
	{ "subcategory", "0" },
	{ "address", "-1" },
	{ "inlineDepth", "0" },
	{ "nativeSymbol", "null" },
	{ "innerWindowID", "0" },
	{ "implementation", "null" },
	{ "line", "null" },
	{ "column", "null" },
	{ NULL },
};
static const struct column function_columns[] = {
	{ "name", NULL, get_row_index },
	{ "resource", NULL, get_function_resource },
	{ "isJS", "false" },
	{ "relevantForJS", "false" },
	{ "fileName", "null" },
	{ "lineNumber", "null" },
	{ "columnNumber", "null" },
	{ NULL },
};
static const struct column resource_columns[] = {
	{ "name", NULL, get_resource_name },
	{ "lib", "null" },
	{ "host", "null" },
	{ "type", "0" },
	{ NULL },
};
static const struct column marker_columns[] = {
	{ "data" },  { "name" },     { "startTime" }, { "endTime" },
	{ "phase" }, { "category" }, { NULL },
};
static const struct column symbol_columns[] = {
	{ "libIndex" }, { "address" }, { "name" }, { "functionSize" }, { NULL },
};

static void write_column(const struct writer *writer, const struct column *column, size_t row_count)
{
	fprintf(writer->out, ",\n\"%s\":[", column->name);
	for (size_t row = 0; row < row_count; row++) {
		s64 value = column->get_cell ? column->get_cell(writer, row) : -1;

		fprintf(writer->out, "%s%s", row ? "," : "",
			value >= 0	 ? format_decimal(value, 0).text :
			column->constant ?:
					   "null");
	}
	fputc(']', writer->out);
}

static void write_table(const struct writer *writer, const char *name, const struct column *columns,
			size_t row_count)
{
	fprintf(writer->out, ",\n\"%s\":{\"length\":%zu", name, row_count);
	for (; columns->name; columns++)
		write_column(writer, columns, row_count);
	fputc('}', writer->out);
}

/* Writes the sample table. If the input has no timestamps, samples are spaced 1 ms apart. */
static void write_samples(const struct writer *writer)
{
	static const char *const weight_types[NR_UNITS] = { [UNIT_NANOSECONDS] = "tracing-ms",
							    [UNIT_BYTES] = "bytes" };
	const struct profile *profile = writer->timeline.profile;
	const struct event *event = writer->timeline.event;
	unsigned int decimals =
		event->decimals + (event->unit == UNIT_NANOSECONDS ? MILLISECOND_DECIMALS : 0);
	const struct timeline_track *track = writer->track;
	FILE *out = writer->out;

	fprintf(out, ",\n\"samples\":{\"length\":%zu,\"weightType\":\"%s\"", track->count,
		weight_types[event->unit] ?: "samples");
	write_column(writer, &(struct column){ "stack", NULL, get_sample_stack }, track->count);
	fputs(",\n\"time\":[", out);
	for (size_t i = 0; i < track->count; i++) {
		u64 time =
			track->samples[i].time - MIN(track->samples[i].time, profile->start_time);

		fprintf(out, "%s%s", i ? "," : "",
			format_decimal(profile->missing_fields & MISSING_TIMES ? i * NSEC_PER_MSEC :
										 time,
				       MILLISECOND_DECIMALS)
				.text);
	}
	fputs("],\n\"weight\":[", out);
	for (size_t i = 0; i < track->count; i++)
		fprintf(out, "%s%s", i ? "," : "",
			format_decimal(track->samples[i].weight, decimals).text);
	fputs("]}", out);
}

static void write_strings(const struct writer *writer)
{
	const struct labels *labels = &writer->timeline.labels;

	fputs(",\n\"stringArray\":[", writer->out);
	array_for_each(label, &writer->labels.ids) {
		fputs(label == writer->labels.ids.items ? "" : ",", writer->out);
		write_json_string(writer->out, label_get_name(labels, *label));
	}
	array_for_each(object, &writer->objects.ids) {
		fputc(',', writer->out);
		write_json_string(writer->out, strtab_get_text(&labels->strings, *object));
	}
	fputc(']', writer->out);
}

static void write_track(struct writer *writer)
{
	const struct thread *thread = writer->track->thread;
	FILE *out = writer->out;

	assign_track_rows(writer);
	fputs("\n{\"name\":", out);
	write_json_string(out, profile_get_comm(writer->timeline.profile, thread->comm));
	fprintf(out, ",\"pid\":\"%u\",\"tid\":%u,\"isMainThread\":%s", thread->pid, thread->tid,
		thread->pid == thread->tid ? "true" : "false");
	fputs(",\"processType\":\"default\",\"processStartupTime\":0,\"processShutdownTime\":null",
	      out);
	fputs(",\"registerTime\":0,\"unregisterTime\":null,\"pausedRanges\":[]", out);
	write_samples(writer);
	write_table(writer, "stackTable", stack_columns, writer->stacks.ids.count);
	write_table(writer, "frameTable", frame_columns, writer->labels.ids.count);
	write_table(writer, "funcTable", function_columns, writer->labels.ids.count);
	write_table(writer, "resourceTable", resource_columns, writer->objects.ids.count);
	write_table(writer, "markers", marker_columns, 0);
	write_table(writer, "nativeSymbols", symbol_columns, 0);
	write_strings(writer);
	fputc('}', out);
	row_map_clear(&writer->stacks);
	row_map_clear(&writer->labels);
	row_map_clear(&writer->objects);
}

static void write_meta(FILE *out, const struct timeline *timeline)
{
	static const char *const categories[][2] = { { "User", "yellow" },
						     { "Kernel", "orange" },
						     { "JIT", "green" },
						     { "Other", "grey" } };
	u64 interval = timeline->event->frequency ? NSEC_PER_SEC / timeline->event->frequency : 0;

	fputs("{\"meta\":{\"version\":27,\"preprocessedProfileVersion\":47,\"product\":", out);
	write_json_string(out, timeline->title);
	fprintf(out, ",\n\"interval\":%s,\"startTime\":%llu",
		format_decimal(interval ?: NSEC_PER_MSEC, MILLISECOND_DECIMALS).text,
		timeline->profile->start_date / NSEC_PER_MSEC);
	fputs(",\"processType\":0,\"stackwalk\":1,\"symbolicated\":true,\"markerSchema\":[]", out);
	fputs(",\"symbolicationNotSupported\":true,\"usesOnlyOneStackType\":true,\n\"categories\":[",
	      out);
	for (size_t i = 0; i < ARRAY_SIZE(categories); i++)
		fprintf(out, "%s{\"name\":\"%s\",\"color\":\"%s\",\"subcategories\":[\"Other\"]}",
			i ? "," : "", categories[i][0], categories[i][1]);
	fputs("]}", out);
}

static void row_map_deinit(struct row_map *map)
{
	array_deinit(&map->ids);
	free(map->rows);
}

static int firefox_write(FILE *out, const struct selection *selection)
{
	struct writer writer = { .out = out };
	struct timeline *timeline = &writer.timeline;

	timeline_init(timeline, selection, true);
	writer.stacks.rows = XCNEWVEC(u32, timeline->profile->stacks.count);
	writer.labels.rows = XCNEWVEC(u32, timeline->labels.entries.count);
	writer.objects.rows = XCNEWVEC(u32, timeline->labels.strings.entries.count);
	write_meta(out, timeline);
	fputs(",\n\"libs\":[],\"pages\":[],\"threads\":[", out);
	array_for_each(track, &timeline->tracks) {
		fputs(writer.track ? "," : "", out);
		writer.track = track;
		write_track(&writer);
	}
	fputs("]}\n", out);
	row_map_deinit(&writer.objects);
	row_map_deinit(&writer.labels);
	row_map_deinit(&writer.stacks);
	timeline_deinit(timeline);
	return 0;
}

const struct format_writer firefox_writer = {
	.name = "firefox",
	.viewer_name = "the Firefox Profiler",
	.file_pattern = "*.json",
	.write = firefox_write,
};
