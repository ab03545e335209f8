// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds the functions to annotate, and attributes their samples to instructions and lines. */
#include "views/annotate/annotation.h"

#include "base/error.h"
#include "base/text.h"
#include "analysis/stable_name.h"

/* A sampled function that matches the options. Several may have the same name. */
struct function {
	u32 object;
	u64 start; /* offset of the entry point */
	u64 max_offset; /* highest sampled offset */
	u64 self;
	u32 frame; /* index of any frame in the function */
};

struct annotator {
	const struct profile *profile;
	const struct annotate_options *options;
	const struct file_search *search;
	struct cost *stack_costs; /* indexed by stack; each total includes all descendant stacks */
	ARRAY(struct function) functions;
};

static const struct frame *get_stack_frame(const struct annotator *annotator, u32 stack)
{
	return &annotator->profile->frames.items[annotator->profile->stacks.items[stack].frame];
}

/*
 * Computes the cost of each stack for @event. An inlined frame's self cost is added to its
 * parent's.
 */
static void compute_stack_costs(struct annotator *annotator, u32 event)
{
	const struct profile *profile = annotator->profile;
	struct cost *costs = XCNEWVEC(struct cost, profile->stacks.count);

	array_for_each(sample, &profile->samples) {
		if (sample->event != event)
			continue;
		costs[sample->stack].self += sample->weight;
		costs[sample->stack].total += sample->weight;
		costs[sample->stack].sample_count += profile_get_sample_count(profile, sample);
	}
	for (size_t i = profile->stacks.count - 1; i; i--) {
		struct cost *parent = &costs[profile->stacks.items[i].parent];

		parent->total += costs[i].total;
		if (get_stack_frame(annotator, i)->inlined) {
			parent->self += costs[i].self;
			parent->sample_count += costs[i].sample_count;
		}
	}
	annotator->stack_costs = costs;
}

/* Returns whether @requested is NULL or equals @text, either raw or escaped for display. */
static bool matches_name(const char *text, const char *requested)
{
	__cleanup_free char *printable = NULL;

	if (!requested || !strcmp(text, requested))
		return true;
	printable = strchr(requested, '\\') ? text_escape_unprintable(text) : NULL;
	return printable && !strcmp(printable, requested);
}

/* Like matches_name(), but a source name also matches compiler clones such as "add.isra.0". */
static bool matches_function_name(const char *text, const char *requested)
{
	__cleanup_free char *stable_name = NULL;

	if (matches_name(text, requested))
		return true;
	stable_name = strncmp(text, requested, strlen(requested)) || strchr(text, '+') ?
			      NULL :
			      get_stable_name(text);
	return stable_name && !strcmp(stable_name, requested);
}

static bool is_requested_frame(const struct annotator *annotator, const struct frame *frame)
{
	const struct profile *profile = annotator->profile;
	const struct object *object = &profile->objects.items[frame->object];
	struct frame_name buffer;

	return !frame->inlined && object->kind != OBJECT_TRUNCATED &&
	       matches_function_name(profile_get_frame_name(profile, frame, &buffer),
				     annotator->options->symbol) &&
	       matches_name(profile_get_object_name(profile, object), annotator->options->object);
}

static int compare_locations(const void *left, const void *right)
{
	const struct function *a = left, *b = right;

	return COMPARE(a->object, b->object) ?: COMPARE(a->start, b->start);
}

static int compare_weights(const void *left, const void *right)
{
	const struct function *a = left, *b = right;

	return COMPARE(b->self, a->self) ?: compare_locations(a, b);
}

static void merge_functions(struct annotator *annotator)
{
	size_t count = 0;

	array_sort(&annotator->functions, compare_locations);
	array_for_each(function, &annotator->functions) {
		struct function *previous = count ? &annotator->functions.items[count - 1] : NULL;

		if (!previous || compare_locations(previous, function)) {
			annotator->functions.items[count++] = *function;
			continue;
		}
		previous->self += function->self;
		previous->max_offset = MAX(previous->max_offset, function->max_offset);
	}
	annotator->functions.count = count;
	array_sort(&annotator->functions, compare_weights);
}

static int select_functions(struct annotator *annotator)
{
	const struct profile *profile = annotator->profile;
	__cleanup_free struct cost *frame_costs = XCNEWVEC(struct cost, profile->frames.count);
	__cleanup_free u64 *totals = XCNEWVEC(u64, profile->stacks.count);

	for (size_t i = 1; i < profile->stacks.count; i++) {
		totals[i] = annotator->stack_costs[i].total;
		frame_costs[profile->stacks.items[i].frame].self += annotator->stack_costs[i].self;
		frame_costs[profile->stacks.items[i].frame].total |= totals[i];
	}
	for (size_t i = 0; i < profile->frames.count; i++) {
		const struct frame *frame = &profile->frames.items[i];

		if (frame_costs[i].total && frame->offset >= frame->start &&
		    is_requested_frame(annotator, frame))
			*array_push(&annotator->functions) =
				(struct function){ frame->object, frame->start, frame->offset,
						   frame_costs[i].self, i };
	}
	merge_functions(annotator);
	if (!annotator->options->symbol) {
		annotator->functions.count = MIN(annotator->functions.count, 1);
		return annotator->functions.count ? 0 : fail("no sampled function to annotate");
	}
	if (annotator->functions.count)
		return 0;
	annotation_suggest_names(profile, totals, annotator->options->symbol);
	return -1;
}

/* Returns the index of the last instruction that starts at or before @offset, or 0 if none does. */
static size_t find_instruction_index(const struct disassembly *disassembly, u64 offset)
{
	size_t low = 0, high = disassembly->instructions.count;

	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		if (disassembly->instructions.items[middle].offset <= offset)
			low = middle;
		else
			high = middle;
	}
	return low;
}

static int compare_lines(const void *left, const void *right)
{
	const struct annotated_line *a = left, *b = right;

	return COMPARE(a->file, b->file) ?: COMPARE(a->line, b->line);
}

static int compare_line_costs(const void *left, const void *right)
{
	const struct annotated_line *a = left, *b = right;

	return COMPARE(b->cost.self, a->cost.self)	     ?:
		       COMPARE(b->cost.total, a->cost.total) ?:
							       compare_lines(a, b);
}

static void collect_lines(struct annotation *annotation)
{
	size_t count = 0;

	array_for_each(instruction, &annotation->disassembly.instructions)
		*array_push(&annotation->lines) =
			(struct annotated_line){ instruction->file, instruction->line };
	array_sort(&annotation->lines, compare_lines);
	array_for_each(line, &annotation->lines) {
		if (!count || compare_lines(&annotation->lines.items[count - 1], line))
			annotation->lines.items[count++] = *line;
	}
	annotation->lines.count = count;
}

/*
 * The costs that a stack is attributed to. They are NULL unless the stack's innermost frame is in
 * the annotated function.
 */
struct stack_attribution {
	u32 outer; /* nearest ancestor stack that is also in the function, or 0 */
	struct cost *instruction;
	struct cost *line;
};

static void add_cost(struct cost *to, const struct cost *from, bool is_outermost)
{
	to->self += from->self;
	to->sample_count += from->sample_count;
	to->total += is_outermost ? from->total : 0;
}

/*
 * Adds @cost of @stack to its function, instruction and line. With recursion, each of them gets the
 * total only from its outermost occurrence.
 */
static void attribute_stack_cost(struct annotation *annotation,
				 const struct stack_attribution *attributions, u32 stack,
				 const struct cost *cost)
{
	const struct stack_attribution *attribution = &attributions[stack];
	bool is_new_instruction = true, is_new_line = true;

	for (u32 outer = attribution->outer; outer && is_new_instruction;
	     outer = attributions[outer].outer) {
		is_new_instruction = attributions[outer].instruction != attribution->instruction;
		is_new_line &= attributions[outer].line != attribution->line;
	}
	add_cost(&annotation->cost, cost, !attribution->outer);
	add_cost(attribution->instruction, cost, is_new_instruction);
	add_cost(attribution->line, cost, is_new_line);
}

static void attribute_costs(struct annotation *annotation, const struct annotator *annotator,
			    const struct function *function)
{
	const struct profile *profile = annotator->profile;
	__cleanup_free struct stack_attribution *attributions =
		XCNEWVEC(struct stack_attribution, profile->stacks.count);
	const struct disassembly *disassembly = &annotation->disassembly;

	annotation->instruction_costs = XCNEWVEC(struct cost, disassembly->instructions.count);
	for (size_t i = 1; i < profile->stacks.count; i++) {
		const struct frame *frame = get_stack_frame(annotator, i);
		u32 parent = profile->stacks.items[i].parent;
		struct annotated_line key, *line;
		size_t index;

		attributions[i].outer =
			attributions[parent].instruction ? parent : attributions[parent].outer;
		if (frame->inlined || frame->object != function->object ||
		    frame->start != function->start)
			continue;
		index = find_instruction_index(disassembly, frame->offset);
		key = (struct annotated_line){ disassembly->instructions.items[index].file,
					       disassembly->instructions.items[index].line };
		line = bsearch(&key, annotation->lines.items, annotation->lines.count, sizeof(key),
			       compare_lines);
		attributions[i].instruction = &annotation->instruction_costs[index];
		attributions[i].line = &line->cost;
		attribute_stack_cost(annotation, attributions, i, &annotator->stack_costs[i]);
	}
}

static void read_source(struct annotation *annotation, const struct annotator *annotator,
			u32 path_id)
{
	const char *path = annotation_get_string(annotation, path_id);
	struct annotated_file *file = array_push(&annotation->files);

	file->path_id = path_id;
	source_file_init(&file->source, path, annotator->options->source_directory,
			 profile_get_string(annotator->profile, annotation->object->build_id));
	if (file->source.mtime > annotation->disassembly.build_time)
		*array_push(&annotation->warnings) = xasprintf(
			"%s has changed since the build, so its text may not match the lines",
			file->source.path);
}

/* Reads each source file once. @annotation->lines must be sorted by file. */
static void read_sources(struct annotation *annotation, const struct annotator *annotator)
{
	const struct annotated_file *missing = NULL;
	u32 previous_file = 0;

	array_for_each(line, &annotation->lines) {
		if (line->file != previous_file && !annotator->options->no_source)
			read_source(annotation, annotator, line->file);
		previous_file = line->file;
	}
	array_for_each(file, &annotation->files)
		missing = missing ?: file->source.path ? NULL : file;
	if (missing)
		*array_push(&annotation->warnings) =
			xasprintf("cannot find %s: specify its directory with --source-dir",
				  annotation_get_string(annotation, missing->path_id));
}

static void rank_lines(struct annotation *annotation)
{
	size_t count = 0;

	array_for_each(line, &annotation->lines) {
		if (line->line && line->cost.total)
			annotation->lines.items[count++] = *line;
	}
	annotation->lines.count = count;
	array_sort(&annotation->lines, compare_line_costs);
}

static void annotation_deinit(struct annotation *annotation)
{
	array_for_each(warning, &annotation->warnings)
		free(*warning);
	array_deinit(&annotation->warnings);
	array_for_each(file, &annotation->files)
		source_file_deinit(&file->source);
	array_deinit(&annotation->files);
	array_deinit(&annotation->lines);
	free(annotation->instruction_costs);
	disassembly_deinit(&annotation->disassembly);
}

static int annotate_function(const struct annotator *annotator, const struct function *function,
			     annotation_fn *callback, void *context)
{
	const struct profile *profile = annotator->profile;
	struct disassembly_request request = {
		profile,	 annotator->search,    function->object,
		function->start, function->max_offset, annotator->options->intel_syntax
	};
	struct frame_name buffer;
	struct annotation annotation __cleanup(annotation_deinit) = {
		.name = profile_get_frame_name(profile, &profile->frames.items[function->frame],
					       &buffer),
		.object = &profile->objects.items[function->object],
	};

	if (disassembly_init(&annotation.disassembly, &request))
		return fail("cannot annotate %s: %s", annotation.name, error_get_message());
	if (annotation.disassembly.line_error)
		*array_push(&annotation.warnings) = xstrdup(annotation.disassembly.line_error);
	collect_lines(&annotation);
	attribute_costs(&annotation, annotator, function);
	read_sources(&annotation, annotator);
	rank_lines(&annotation);
	callback(context, &annotation);
	return 0;
}

int annotations_for_each(const struct selection *selection, const struct annotate_options *options,
			 annotation_fn *callback, void *context)
{
	static const struct file_search default_search;
	struct annotator annotator = { &selection->profile, options,
				       selection->search ?: &default_search };
	int result;

	if (profile_require_fields(annotator.profile, MISSING_OBJECTS))
		return fail("cannot annotate: %s", error_get_message());
	compute_stack_costs(&annotator, selection->events.items[0].id);
	result = select_functions(&annotator);
	array_for_each(function, &annotator.functions)
		result |= annotate_function(&annotator, function, callback, context);
	array_deinit(&annotator.functions);
	free(annotator.stack_costs);
	return result;
}

const char *annotation_get_source_line(const struct annotation *annotation, u32 file, u32 line)
{
	array_for_each(entry, &annotation->files) {
		if (entry->path_id == file)
			return source_file_get_line(&entry->source, line);
	}
	return "";
}
