// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Reader for folded stacks. Each line is "root;...;leaf WEIGHT". In a differential profile, every
 * line has two weights: before and after.
 */
#include <ctype.h>

#include "base/decimal.h"
#include "base/error.h"
#include "formats/text/folded_line.h"
#include "formats/text/folded_trie.h"
#include "formats/format.h"

#define MIN_TWO_WEIGHT_PERCENT 75
#define UPPERCASE_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define LOWERCASE_LETTERS "abcdefghijklmnopqrstuvwxyz"

/*
 * A line that ends in two numbers. The first is a weight only if no line of the input has just one;
 * otherwise it is part of the leaf's name.
 */
struct ambiguous_line {
	struct folded_weight weight;
	struct folded_stack parent_stack; /* the leaf's callers */
	u32 leaf; /* string id in @leaf_names; the text includes the first number */
};

struct reader {
	struct profile_builder builder;
	struct line_reader lines;
	struct folded_trie trie;
	struct strtab leaf_names;
	ARRAY(struct ambiguous_line) ambiguous_lines;
	bool has_one_weight; /* --one-weight was given, or some line has only one weight */
	bool requires_two_weights;
	u64 valid_line_count;
	ARRAY(u32) fractions; /* fractional weights by sample, up to the last nonzero one */
	__uint128_t total_bounds[2]; /* by event: the sum of the weights, each rounded up */
	u64 underflow_count;
	bool *has_callees; /* by stack; set after the last line */
	u64 leading_two_weight_count; /* valid lines before @first_one_weight_line */
	u64 first_one_weight_line;
};

static int add_sample(struct reader *reader, u32 event, u32 stack, struct folded_weight weight)
{
	struct profile *profile = reader->builder.profile;

	if (unlikely(weight.fraction)) {
		while (reader->fractions.count < profile->samples.count)
			*array_push(&reader->fractions) = 0;
		*array_push(&reader->fractions) = weight.fraction;
	}
	reader->underflow_count += weight.is_underflow;
	reader->total_bounds[event] += (__uint128_t)weight.integer + !!weight.fraction;
	*array_push(&profile->samples) =
		(struct sample){ .weight = weight.integer, .stack = stack, .event = event };
	if (reader->fractions.count && reader->total_bounds[event] > INT64_MAX)
		return fail(
			"the weights do not fit: with fractions, their total must be below 2^63");
	return 0;
}

/*
 * Returns the number of decimals that the fractions need, reduced if necessary to keep each event's
 * scaled total below 2^63.
 */
static int choose_decimals(const struct reader *reader)
{
	__uint128_t total_bound = MAX(reader->total_bounds[0], reader->total_bounds[1]);
	u32 unit = NSEC_PER_SEC;
	int decimals = 0;

	array_for_each(fraction, &reader->fractions) {
		for (; *fraction % unit; unit /= 10)
			decimals++;
	}
	while (decimals && scale_by_power_of_ten(total_bound, decimals) > INT64_MAX)
		decimals--;
	return decimals;
}

/* Converts the samples' weights to fixed point, and adds their fractions. */
static void apply_fractions(struct reader *reader)
{
	struct profile *profile = reader->builder.profile;
	int decimals = choose_decimals(reader);
	u64 scale = scale_by_power_of_ten(1, decimals);

	for (size_t i = 0; reader->fractions.count && i < profile->samples.count; i++) {
		u32 fraction = i < reader->fractions.count ? reader->fractions.items[i] : 0;
		u64 *weight = &profile->samples.items[i].weight;

		*weight =
			*weight * scale + scale_by_power_of_ten(fraction, decimals - MAX_DECIMALS);
		reader->underflow_count += fraction && !*weight;
	}
	array_for_each(event, &profile->events)
		event->decimals = decimals;
	if (reader->underflow_count)
		profile_add_warning(
			profile, "nonzero weights that round to 0 at the supported precision: %llu",
			reader->underflow_count);
}

static void defer_ambiguous_line(struct reader *reader, struct substring text,
				 struct folded_weight weight)
{
	struct substring leaf = text;

	for (const char *end; (end = folded_find_frame_end(leaf.start, leaf.end)) < leaf.end;)
		leaf.start = end + 1;
	text.end = leaf.start;
	*array_push(&reader->ambiguous_lines) =
		(struct ambiguous_line){ weight, folded_trie_intern_stack(&reader->trie, text),
					 substring_intern(&reader->leaf_names, leaf) };
}

/* Adds the samples of the deferred lines, once the number of weights per line is known. */
static int finalize_ambiguous_lines(struct reader *reader)
{
	array_for_each(line, &reader->ambiguous_lines) {
		const struct strtab_entry *entry = &reader->leaf_names.entries.items[line->leaf];
		struct substring leaf = { entry->text, entry->text + entry->length };
		struct folded_weight before;
		bool has_two_weights =
			!reader->has_one_weight && folded_strip_weight(&leaf, &before);
		u32 stack = folded_trie_intern_callee(&reader->trie, line->parent_stack, leaf);

		if (add_sample(reader, 0, stack, line->weight) ||
		    (has_two_weights && add_sample(reader, 1, stack, before)))
			return -1;
	}
	array_deinit(&reader->ambiguous_lines);
	return 0;
}

static int read_line(void *context, struct substring line)
{
	struct reader *reader = context;
	struct folded_weight weight, first_weight;
	struct substring stack_text;

	if (folded_is_ignored(line))
		return 0;
	if (!folded_strip_weight(&line, &weight) || substring_contains(line, '\0')) {
		line_reader_skip_line(&reader->lines, reader->lines.line_number);
		return 0;
	}
	if (substring_contains(line, '\r'))
		return fail("it has a carriage return with no line feed: use LF or CRLF");
	stack_text = line = substring_trim(line);
	if (unlikely(!reader->has_one_weight)) {
		if (folded_strip_weight(&stack_text, &first_weight)) {
			defer_ambiguous_line(reader, line, weight);
			reader->valid_line_count++;
			return 0;
		}
		if (reader->requires_two_weights) {
			line_reader_skip_line(&reader->lines, reader->lines.line_number);
			return 0;
		}
		reader->has_one_weight = true;
		reader->leading_two_weight_count = reader->valid_line_count;
		reader->first_one_weight_line = reader->lines.line_number;
		if (finalize_ambiguous_lines(reader))
			return -1;
	}
	reader->valid_line_count++;
	return add_sample(reader, 0, folded_trie_intern_stack(&reader->trie, line).id, weight);
}

/*
 * Returns whether @name looks like a title ("Total:", "Run", "Report (March)") rather than a
 * function.
 */
static bool is_title_like(const char *name)
{
	const char *bracket = strpbrk(name, "(<");

	if (!*name)
		return false;
	if (name[strlen(name) - 1] == ':')
		return true;
	if (!strchr(name, ' '))
		return isupper((u8)*name) && !name[1 + strspn(name + 1, LOWERCASE_LETTERS)];
	return !bracket || (bracket > name && bracket[-1] == ' ' && !strpbrk(bracket, ".:<"));
}

/* Returns whether @name is a title or has only letters, and contains a keyword such as "total". */
static bool is_summary_name(const char *name)
{
	static const char *const keywords[] = { "total", "totals", "sum", "count", "samples" };

	if (!is_title_like(name) && name[strspn(name, LOWERCASE_LETTERS UPPERCASE_LETTERS)])
		return false;
	while (*name) {
		size_t length = strcspn(name, " :");

		for (size_t i = 0; i < ARRAY_SIZE(keywords); i++) {
			if (length == strlen(keywords[i]) &&
			    !strncasecmp(name, keywords[i], length))
				return true;
		}
		name += length + !!name[length];
	}
	return false;
}

static void mark_stacks_with_callees(struct reader *reader)
{
	const struct profile *profile = reader->builder.profile;

	reader->has_callees = XCNEWVEC(bool, profile->stacks.count);
	array_for_each(stack, &profile->stacks)
		reader->has_callees[stack->parent] = true;
}

/* Returns the frame name if @sample's stack is one frame that has no callees, otherwise "". */
static const char *get_isolated_name(const struct reader *reader, const struct sample *sample)
{
	const struct profile *profile = reader->builder.profile;
	const struct stack *stack = &profile->stacks.items[sample->stack];

	if (!sample->stack || stack->parent || reader->has_callees[sample->stack])
		return "";
	return profile_get_string(profile, profile->frames.items[stack->frame].name);
}

/* Returns whether the sample at @index has a summary name and is outside [@first, @last). */
static bool is_summary_candidate(const struct reader *reader, size_t index, size_t first,
				 size_t last)
{
	return (index < first || index >= last) &&
	       is_summary_name(
		       get_isolated_name(reader, &reader->builder.profile->samples.items[index]));
}

/*
 * Removes summary lines before the first line with several frames, and after the last. A function
 * can have such a name too, so the weight must equal the total of the stacks.
 */
static void remove_summary_lines(const struct reader *reader)
{
	struct profile *profile = reader->builder.profile;
	struct sample *samples = profile->samples.items;
	size_t count = profile->samples.count, first = 0, last = count, kept_count = 0;
	u64 totals[2] = {};

	while (first < count && !profile->stacks.items[samples[first].stack].parent)
		first++;
	if (first == count)
		return;
	while (!profile->stacks.items[samples[last - 1].stack].parent)
		last--;
	for (size_t i = 0; i < count; i++) {
		if (!is_summary_candidate(reader, i, first, last))
			totals[samples[i].event] += samples[i].weight;
	}
	for (size_t i = 0; i < count; i++) {
		bool is_candidate = is_summary_candidate(reader, i, first, last);
		bool is_summary = is_candidate && samples[i].weight == totals[samples[i].event];

		if (is_candidate && !samples[i].event)
			profile_add_warning(
				profile,
				is_summary ?
					"the line '%s' is skipped as a summary: pass --%s to count it as a stack" :
					"the line '%s' is counted as a stack, because its weight is not the total: remove it if it is a summary, or pass --%s",
				get_isolated_name(reader, &samples[i]),
				profile->is_differential ? "two-weights" : "one-weight");
		if (!is_summary)
			samples[kept_count++] = samples[i];
	}
	profile->samples.count = kept_count;
}

/*
 * Warns if the first line may be a title. "Report for March 2024" parses as a valid stack of one
 * frame.
 */
static void warn_possible_title(const struct reader *reader)
{
	struct profile *profile = reader->builder.profile;
	const char *name = get_isolated_name(reader, profile->samples.items);
	bool has_callees = false;

	if (!is_title_like(name) || is_summary_name(name))
		return;
	array_for_each(stack, &profile->stacks)
		has_callees |= stack->parent != 0;
	if (has_callees)
		profile_add_warning(
			profile,
			"the first line, '%s', is counted as a stack: if it is a title, start it with '# '",
			name);
}

/*
 * Warns if most lines had two numbers until one had a single weight: that may be a truncated line
 * in a differential profile.
 */
static void warn_possible_two_weights(const struct reader *reader)
{
	if (reader->leading_two_weight_count * 100 >=
	    reader->valid_line_count * MIN_TWO_WEIGHT_PERCENT)
		profile_add_warning(
			reader->builder.profile,
			"line %llu has one weight, so the first of two numbers on other lines is read as part of a name: pass --one-weight or --two-weights",
			reader->first_one_weight_line);
}

static void reader_init(struct reader *reader, struct profile *profile, unsigned int weight_count)
{
	*reader = (struct reader){
		.lines.expected = weight_count == 2 ? "a folded stack with two weights" :
						      FOLDED_LINE_DESCRIPTION,
		.has_one_weight = weight_count == 1,
		.requires_two_weights = weight_count == 2,
	};
	builder_init(&reader->builder, profile, false);
	folded_trie_init(&reader->trie, &reader->builder);
	strtab_init(&reader->leaf_names);
	profile->missing_fields = MISSING_THREADS | MISSING_TIMES | MISSING_CPUS |
				  MISSING_CONTEXTS | MISSING_OBJECTS | MISSING_COUNTS;
	builder_intern_thread(&reader->builder, (struct thread){});
	builder_intern_event(&reader->builder, strtab_intern(&profile->strings, "samples"),
			     UNIT_SAMPLES);
}

static void reader_deinit(struct reader *reader)
{
	free(reader->has_callees);
	array_deinit(&reader->fractions);
	array_deinit(&reader->ambiguous_lines);
	strtab_deinit(&reader->leaf_names);
	folded_trie_deinit(&reader->trie);
	builder_deinit(&reader->builder);
}

static int read_folded(struct input *input, struct profile *profile)
{
	struct reader reader __cleanup(reader_deinit);

	reader_init(&reader, profile, input->options.folded_weight_count);
	if (line_reader_run(&reader.lines, input, read_line, &reader) ||
	    line_reader_report_skipped(&reader.lines, profile, reader.valid_line_count))
		return -1;
	if (!reader.has_one_weight) {
		profile->is_differential = true;
		profile->events.items[0].name = strtab_intern(&profile->strings, "after");
		builder_intern_event(&reader.builder, strtab_intern(&profile->strings, "before"),
				     UNIT_SAMPLES);
		if (finalize_ambiguous_lines(&reader))
			return -1;
	}
	apply_fractions(&reader);
	if (!input->options.folded_weight_count) {
		mark_stacks_with_callees(&reader);
		remove_summary_lines(&reader);
		warn_possible_title(&reader);
		warn_possible_two_weights(&reader);
	}
	return 0;
}

const struct format_reader folded_format = {
	.name = "folded stacks",
	.probe = folded_probe,
	.read = read_folded,
	.is_text = true,
};
