// SPDX-License-Identifier: GPL-2.0-or-later
/* Parses the sort keys of a report, and builds the table of each event. */
#include "views/report/table.h"

#include "base/number_format.h"
#include "base/error.h"
#include "views/json.h"

const struct sort_column sort_columns[NR_SORT_KEYS] = {
	[SORT_COMM] = { "comm", "Command", MISSING_THREADS, false },
	[SORT_PID] = { "pid", "PID", MISSING_THREADS, true },
	[SORT_TID] = { "tid", "TID", MISSING_THREADS, true },
	[SORT_CPU] = { "cpu", "CPU", MISSING_CPUS, true },
	[SORT_CONTEXT] = { "context", "Context", MISSING_CONTEXTS, false },
	[SORT_CGROUP] = { "cgroup", "Cgroup", MISSING_THREADS, false },
	[SORT_DSO] = { "dso", "Object", MISSING_OBJECTS, false },
	[SORT_SYMBOL] = { "symbol", "Symbol", 0, false },
	[SORT_SRCLINE] = { "srcline", "Source:Line", MISSING_OBJECTS, false },
};

static u32 get_key_mask(const struct report_options *options)
{
	u32 mask = 0;

	for (size_t i = 0; i < options->nr_keys; i++)
		mask |= SORT_BIT(options->keys[i]);
	return mask;
}

static int add_key(void *context, const char *name)
{
	struct report_options *options = context;
	const char *names[NR_SORT_KEYS];
	int key;

	/* Accept perf's "overhead" and "sym". Rows are always sorted by weight. */
	if (!strcmp(name, "overhead"))
		return 0;
	if (!strcmp(name, "sym"))
		name = "symbol";
	for (key = 0; key < NR_SORT_KEYS; key++)
		names[key] = sort_columns[key].name;
	key = parse_choice(name, names, NR_SORT_KEYS);
	if (key < 0)
		return -1;
	if (!(get_key_mask(options) & SORT_BIT(key)))
		options->keys[options->nr_keys++] = key;
	return 0;
}

int report_add_keys(struct report_options *options, const char *list)
{
	return parse_list(list, add_key, options);
}

int report_finalize_keys(struct report_options *options, const struct profile *profile)
{
	static const enum sort_key default_keys[] = { SORT_COMM, SORT_DSO, SORT_SYMBOL };

	for (size_t i = 0; i < options->nr_keys; i++) {
		const struct sort_column *column = &sort_columns[options->keys[i]];

		if (profile_require_fields(profile, column->required_fields))
			return fail("cannot sort by %s: %s", column->name, error_get_message());
	}
	if (options->nr_keys)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(default_keys); i++) {
		if (!(profile->missing_fields & sort_columns[default_keys[i]].required_fields))
			options->keys[options->nr_keys++] = default_keys[i];
	}
	return 0;
}

const char *report_get_text(const struct report_table *table, const struct ranking_row *row,
			    enum sort_key key)
{
	const struct labels *labels = &table->ranking.tree.labels;

	switch (key) {
	case SORT_COMM:
	case SORT_CGROUP:
		return profile_get_comm(&table->selection->profile,
					report_get_number(table, row, key));
	case SORT_CONTEXT:
		return context_names[report_get_number(table, row, key)];
	case SORT_SRCLINE:
		return *label_get_line(labels, row->label) ? label_get_line(labels, row->label) :
							     UNKNOWN_NAME;
	case SORT_DSO:
		return label_get_object(labels, row->label);
	default:
		return label_get_name(labels, row->label);
	}
}

void report_table_init(struct report_table *table, const struct selection *selection,
		       const struct selected_event *event, const struct report_options *options)
{
	struct ranking *ranking = &table->ranking;

	*table =
		(struct report_table){ .selection = selection, .event = event, .options = options };
	ranking_init(ranking, &selection->profile, event->id, get_key_mask(options),
		     options->children);
	call_graph_init(&table->graph, ranking, options->graph_order, options->graph_min_percent);
	array_for_each(row, &ranking->rows)
		table->nr_rows += get_percent(ranking_get_weight(ranking, row), event->weight) >=
				  options->min_percent;
	if (options->max_rows)
		table->nr_rows = MIN(table->nr_rows, options->max_rows);
}

void report_table_deinit(struct report_table *table)
{
	call_graph_deinit(&table->graph);
	ranking_deinit(&table->ranking);
}

int report_write(FILE *out, const struct selection *selection,
		 const struct report_options *requested_options)
{
	struct json_object *root = NULL, *events = NULL;
	struct report_options options = *requested_options;

	if (report_finalize_keys(&options, &selection->profile))
		return -1;
	if (options.json) {
		root = json_object_new_object();
		json_add_profile(root, &selection->profile);
		events = json_add_array(root, "events");
	}
	array_for_each(event, &selection->events) {
		struct report_table table;

		report_table_init(&table, selection, event, &options);
		if (options.json)
			report_append_json(events, &table);
		else
			report_print_text(out, &table);
		report_table_deinit(&table);
	}
	if (options.json)
		json_print(out, root);
	return 0;
}
