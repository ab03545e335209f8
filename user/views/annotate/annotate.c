// SPDX-License-Identifier: GPL-2.0-or-later
/* The text and JSON writers of the annotate view. */
#include <stdarg.h>

#include "base/error.h"
#include "base/text.h"
#include "views/annotate/annotation.h"
#include "views/heading.h"
#include "views/json.h"

#define COST_HEADER "#   Self  Samples    Total"
#define COST_WIDTH 26

struct annotation_writer {
	const struct selection *selection;
	const struct annotate_options *options;
	FILE *out;
	bool has_written_heading; /* the text heading of the profile is already written */
	struct json_object *functions;
};

static __printf(2, 3) void write_line(struct annotation_writer *writer, const char *format, ...)
{
	__cleanup_free char *text = NULL, *printable = NULL;
	va_list args;

	va_start(args, format);
	text = xvasprintf(format, args);
	va_end(args);
	for (size_t length = strlen(text); length && text[length - 1] == ' ';)
		text[--length] = '\0';
	printable = text_escape_unprintable(text);
	fprintf(writer->out, "%s\n", printable);
}

static void write_row(struct annotation_writer *writer, const struct annotation *annotation,
		      const struct cost *cost, const char *location, const char *text)
{
	double self = get_percent(cost->self, annotation->cost.self);
	double total = get_percent(cost->total, annotation->cost.total);

	if (cost->sample_count)
		write_line(writer, "%7.2f%% %8llu %7.2f%%  %s  %s", self, cost->sample_count, total,
			   location, text);
	else if (cost->total)
		write_line(writer, "%17s %7.2f%%  %s  %s", "", total, location, text);
	else
		write_line(writer, "%*s  %s  %s", COST_WIDTH, "", location, text);
}

static char *format_location(const struct annotation *annotation, u32 file, u32 line)
{
	return xasprintf("%s:%u", lbasename(annotation_get_string(annotation, file)), line);
}

static void write_heading(struct annotation_writer *writer, const struct annotation *annotation)
{
	const struct selected_event *event = writer->selection->events.items;
	struct heading heading __cleanup(heading_deinit) = {};

	if (writer->has_written_heading) {
		fputc('\n', writer->out);
	} else {
		heading_add_scope(&heading, writer->selection);
		heading_add_event(&heading, writer->selection, event);
	}
	heading_add(&heading, "Function", "%s in %s", annotation->name,
		    annotation->disassembly.path);
	heading_add(&heading, "Share", "%.2f%% self, in %s sample%s; %.2f%% including callees",
		    get_percent(annotation->cost.self, event->weight),
		    format_count(annotation->cost.sample_count).text,
		    get_plural_suffix(annotation->cost.sample_count),
		    get_percent(annotation->cost.total, event->weight));
	array_for_each(warning, &annotation->warnings)
		heading_add(&heading, "Warning", "%s", *warning);
	heading_print(writer->out, &heading);
	writer->has_written_heading = true;
}

static void write_source_rows(struct annotation_writer *writer, const struct annotation *annotation)
{
	if (!annotation->lines.count)
		return;
	write_line(writer, "#");
	write_line(writer, COST_HEADER "  Line");
	array_for_each(line, &annotation->lines) {
		__cleanup_free char *location = format_location(annotation, line->file, line->line);

		write_row(writer, annotation, &line->cost, location,
			  annotation_get_source_line(annotation, line->file, line->line));
	}
}

static void write_instruction_rows(struct annotation_writer *writer,
				   const struct annotation *annotation)
{
	const struct instruction *first = annotation->disassembly.instructions.items;

	write_line(writer, "#");
	write_line(writer, COST_HEADER "  Instruction");
	array_for_each(instruction, &annotation->disassembly.instructions) {
		__cleanup_free char *address = xasprintf("%8llx:", instruction->address);
		__cleanup_free char *location = NULL;

		if (instruction == first ? instruction->line :
					   instruction->line != instruction[-1].line ||
						   instruction->file != instruction[-1].file) {
			location = instruction->line ?
					   format_location(annotation, instruction->file,
							   instruction->line) :
					   xstrdup("?");
			if (instruction->inlined_function)
				text_append(&location, " (%s)",
					    annotation_get_string(annotation,
								  instruction->inlined_function));
			write_row(writer, annotation, &(struct cost){}, location,
				  annotation_get_source_line(annotation, instruction->file,
							     instruction->line));
		}
		write_row(writer, annotation, &annotation->instruction_costs[instruction - first],
			  address, annotation_get_string(annotation, instruction->text));
	}
}

static void print_warnings(const struct annotation_writer *writer,
			   const struct annotation *annotation)
{
	for (size_t i = 0; !writer->options->quiet && i < annotation->warnings.count; i++)
		print_notice("%s", annotation->warnings.items[i]);
}

static void write_function_text(void *context, const struct annotation *annotation)
{
	print_warnings(context, annotation);
	write_heading(context, annotation);
	write_source_rows(context, annotation);
	write_instruction_rows(context, annotation);
}

/* Adds @cost to @object, as weights and as percentages of @base. */
static void add_json_cost(const struct annotation_writer *writer, struct json_object *object,
			  const struct cost *cost, const struct cost *base)
{
	const struct selection *selection = writer->selection;
	u32 decimals = selection->profile.events.items[selection->events.items[0].id].decimals;

	json_add_number(object, "samples", cost->sample_count);
	json_add_weight(object, "self", cost->self, decimals);
	json_add_percent(object, "self_percent", cost->self, base->self);
	json_add_weight(object, "total", cost->total, decimals);
	json_add_percent(object, "total_percent", cost->total, base->total);
}

static void add_json_location(struct json_object *object, const struct annotation *annotation,
			      u32 file, u32 line)
{
	if (!line)
		return;
	json_add_text(object, "file", annotation_get_string(annotation, file));
	json_add_number(object, "line", line);
}

static void add_json_instructions(const struct annotation_writer *writer, struct json_object *rows,
				  const struct annotation *annotation)
{
	array_for_each(instruction, &annotation->disassembly.instructions) {
		__cleanup_free char *address = xasprintf("0x%llx", instruction->address);
		struct json_object *row = json_append_object(rows);

		json_add_text(row, "address", address);
		json_add_text(row, "text", annotation_get_string(annotation, instruction->text));
		add_json_location(row, annotation, instruction->file, instruction->line);
		if (instruction->inlined_function)
			json_add_text(
				row, "inlined",
				annotation_get_string(annotation, instruction->inlined_function));
		add_json_cost(
			writer, row,
			&annotation->instruction_costs[instruction -
						       annotation->disassembly.instructions.items],
			&annotation->cost);
	}
}

static void add_json_function(void *context, const struct annotation *annotation)
{
	const struct annotation_writer *writer = context;
	struct json_object *function = json_append_object(writer->functions), *rows;
	u64 weight = writer->selection->events.items[0].weight;

	print_warnings(writer, annotation);
	json_add_text(function, "symbol", annotation->name);
	json_add_text(function, "dso",
		      profile_get_object_name(&writer->selection->profile, annotation->object));
	json_add_text(function, "path", annotation->disassembly.path);
	add_json_cost(writer, function, &annotation->cost, &(struct cost){ weight, 0, weight });
	rows = json_add_array(function, "warnings");
	array_for_each(warning, &annotation->warnings)
		json_object_array_add(rows, json_create_text(*warning));
	rows = json_add_array(function, "lines");
	array_for_each(line, &annotation->lines) {
		struct json_object *row = json_append_object(rows);

		add_json_location(row, annotation, line->file, line->line);
		json_add_text(row, "text",
			      annotation_get_source_line(annotation, line->file, line->line));
		add_json_cost(writer, row, &line->cost, &annotation->cost);
	}
	add_json_instructions(writer, json_add_array(function, "instructions"), annotation);
}

static int write_json(struct annotation_writer *writer)
{
	const struct selected_event *event = writer->selection->events.items;
	struct json_object *root = json_object_new_object();
	int result;

	json_add_profile(root, &writer->selection->profile);
	json_add_event(json_add_object(root, "event"), &writer->selection->profile, event->id,
		       &event->quality);
	writer->functions = json_add_array(root, "functions");
	result =
		annotations_for_each(writer->selection, writer->options, add_json_function, writer);
	if (json_object_array_length(writer->functions))
		json_print(writer->out, root);
	else
		json_object_put(root);
	return result;
}

int annotate_write(FILE *out, const struct selection *selection,
		   const struct annotate_options *options)
{
	struct annotation_writer writer = { selection, options, out };

	if (options->json)
		return write_json(&writer);
	return annotations_for_each(selection, options, write_function_text, &writer);
}
