// SPDX-License-Identifier: GPL-2.0-or-later
/* Writes a report table as JSON. */
#include "views/report/table.h"

#include "views/json.h"

static void add_weight_and_percent(struct json_object *object, const struct report_table *table,
				   const char *key, const char *percent_key, u64 weight)
{
	json_add_weight(object, key, weight,
			table->selection->profile.events.items[table->event->id].decimals);
	json_add_percent(object, percent_key, weight, table->event->weight);
}

/*
 * Appends the call graph to @lines as a flat list with depths, since few JSON parsers accept
 * nesting as deep as a stack can be.
 */
static void add_call_graph(struct json_object *lines, const struct report_table *table)
{
	array_for_each(line, &table->graph.lines) {
		struct json_object *object = json_append_object(lines);

		json_add_number(object, "depth", line->depth);
		json_add_text(object, "symbol", call_graph_get_name(&table->graph, line));
		add_weight_and_percent(object, table, "weight", "percent", line->weight);
	}
}

static void add_row(struct json_object *object, struct report_table *table,
		    const struct ranking_row *row)
{
	for (size_t i = 0; i < table->options->nr_keys; i++) {
		enum sort_key key = table->options->keys[i];

		if (sort_columns[key].numeric)
			json_add_number(object, sort_columns[key].name,
					report_get_number(table, row, key));
		else
			json_add_text(object, sort_columns[key].name,
				      report_get_text(table, row, key));
	}
	json_add_number(object, "samples", row->sample_count);
	add_weight_and_percent(object, table, "self", "self_percent", row->self);
	if (table->ranking.children)
		add_weight_and_percent(object, table, "children", "children_percent", row->total);
	if (table->options->graph) {
		call_graph_build_lines(&table->graph, row);
		add_call_graph(json_add_array(object, "graph"), table);
	}
}

void report_append_json(struct json_object *events, struct report_table *table)
{
	const struct selected_event *event = table->event;
	const struct profile *profile = &table->selection->profile;
	struct json_object *object = json_append_object(events), *rows;

	json_add_event(object, profile, event->id, &event->quality);
	json_add_number(object, "shown_samples", event->sample_count);
	json_add_weight(object, "shown_weight", event->weight,
			profile->events.items[event->id].decimals);
	rows = json_add_array(object, "rows");
	for (size_t i = 0; i < table->nr_rows; i++)
		add_row(json_append_object(rows), table, &table->ranking.rows.items[i]);
}
