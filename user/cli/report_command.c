// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Runs a report command: parses the input and filter options, loads and filters the profiles,
 * prints their warnings, and writes the view.
 */
#include "cli/report_command.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/debug_options.h"
#include "formats/format.h"
#include "formats/load.h"
#include "formats/recording/file.h"
#include "profile/coverage.h"
#include "profile/redaction.h"
#include "views/heading.h"

enum {
	KEY_PID = FIRST_INPUT_FILTER_KEY,
	KEY_TID,
	KEY_TIME,
	KEY_DSO,
	KEY_CONTEXT,
	KEY_FOCUS,
	KEY_IGNORE,
	KEY_CGROUP,
	LAST_FILTER_KEY = KEY_CGROUP,
	KEY_IDLE,
	KEY_INLINE,
	KEY_NO_INLINE,
	KEY_SINCE,
	KEY_UNTIL,
	KEY_LINES,
	KEY_ONE_WEIGHT,
	KEY_TWO_WEIGHTS,
};

const struct cli_option input_filter_options[] = {
	{ 'i', "input", "FILE",
	  "read FILE, a directory or '-' (default: piped stdin, else kflame.data)" },
	{ 'o', "output", "FILE", "write the output to FILE (default: stdout)" },
	{ 'e', "event", "EVENTS", "select only the samples of EVENTS" },
	{ KEY_PID, "pid", "PIDS", "select only the samples of the processes PIDS" },
	{ KEY_TID, "tid", "TIDS", "select only the samples of the threads TIDS" },
	{ 'c', "comm", "NAMES", "select only the samples of threads with the names NAMES" },
	{ 'c', "comms", "NAMES", NULL },
	{ KEY_CGROUP, "cgroup", "PATHS",
	  "select only the samples in the cgroups PATHS and their descendants" },
	{ 'C', "cpu", "CPUS", "select only the samples on CPUS, as in 0-3,5" },
	{ KEY_TIME, "time", "FROM,TO",
	  "select a time range, as in 120.5,121 or +1,+2.5 or 10%-20%" },
	{ KEY_SINCE, "since", "TIME",
	  "select samples from TIME, as in 14:00, -10m or 2025-03-09T14:00Z" },
	{ KEY_UNTIL, "until", "TIME",
	  "select samples before TIME, as in 14:05, or +5m after --since" },
	{ KEY_DSO, "dso", "DSOS", "select only the stacks with any frame in DSOS" },
	{ 'd', "dsos", "DSOS", "select only the stacks whose innermost frame is in DSOS" },
	{ KEY_CONTEXT, "context", "CONTEXTS",
	  "select CONTEXTS: user, kernel, softirq, hardirq, idle, irqs-off" },
	{ KEY_FOCUS, "focus", "REGEX", "select only the stacks with a frame that matches REGEX" },
	{ KEY_IGNORE, "ignore", "REGEX", "exclude the stacks with a frame that matches REGEX" },
	{ KEY_IDLE, "idle", NULL, "include idle samples" },
	{ KEY_INLINE, "inline", NULL, "show inlined functions as separate frames" },
	{ KEY_NO_INLINE, "no-inline", NULL, "do not show inlined functions (default)" },
	{ KEY_LINES, "lines", NULL, "split frames by source line, as in 'parse (lex.c:12)'" },
	{ KEY_ONE_WEIGHT, "one-weight", NULL,
	  "parse the input as folded stacks with one weight per line" },
	{ KEY_TWO_WEIGHTS, "two-weights", NULL,
	  "parse the input as folded stacks with before and after weights" },
	{ OPTION_DEBUG_DIR },
	{ OPTION_VMLINUX },
	{ 0 },
};

struct report_input {
	const char *path; /* NULL for standard input or the default recording */
	const char *since, *until; /* values of --since and --until, or NULL */
	struct date_range range;
	u64 now; /* CLOCK_REALTIME time in ns at which @range was parsed */
	struct selection selection;
};

struct report_state {
	const struct view *view;
	void *view_settings;
	const char *output_path; /* NULL for standard output */
	struct filter filter;
	struct file_search search;
	bool sorts_by_line;
	bool with_args;
	unsigned int folded_weight_count; /* 1 for --one-weight, 2 for --two-weights, else 0 */
	struct report_input inputs[2];
	size_t nr_inputs;
};

void set_stack_tree_option(struct stack_tree_options *options, int key)
{
	options->by_samples |= key == KEY_SAMPLES;
	options->with_pid |= key == KEY_WITH_PID;
	options->with_tid |= key == KEY_WITH_TID;
}

static int add_input(struct report_state *state, const char *path)
{
	if (state->nr_inputs && !state->view->write_diff)
		return fail("only one input is allowed, but both %s and %s were given",
			    state->inputs[0].path, path);
	if (state->nr_inputs == ARRAY_SIZE(state->inputs))
		return fail("only two inputs are allowed, but %s is a third", path);
	state->inputs[state->nr_inputs++].path = path;
	return 0;
}

/*
 * Stores @text as the value of --since or --until. The first occurrence applies to both inputs of a
 * diff, and a second overrides it for the second input. Returns 0 or -1.
 */
static int set_date(struct report_state *state, bool is_since, const char *text)
{
	struct report_input *inputs = state->inputs;
	const char **first_date = is_since ? &inputs[0].since : &inputs[0].until;
	const char **second_date = is_since ? &inputs[1].since : &inputs[1].until;

	if (*first_date && (!state->view->write_diff || *first_date != *second_date))
		return fail("the option can be given only once for each input");
	*first_date = *first_date ?: text;
	*second_date = text;
	return 0;
}

static int set_report_option(void *context, int key, const char *value)
{
	struct report_state *state = context;
	struct filter *filter = &state->filter;

	switch (key) {
	case 'i':
		return add_input(state, value);
	case 'o':
		state->output_path = strcmp(value, "-") ? value : NULL;
		return 0;
	case 'e':
		return filter_add_events(filter, value);
	case KEY_PID:
		return id_list_parse(&filter->pids, value, MAX_PID);
	case KEY_TID:
		return id_list_parse(&filter->tids, value, MAX_PID);
	case 'c':
		return filter_add_names(&filter->comms, value);
	case 'C':
		return id_list_parse(&filter->cpus, value, UINT16_MAX);
	case KEY_TIME:
		return filter_set_time(filter, value);
	case KEY_SINCE:
	case KEY_UNTIL:
		return set_date(state, key == KEY_SINCE, value);
	case KEY_DSO:
		return filter_add_names(&filter->objects, value);
	case 'd':
		return filter_add_names(&filter->leaf_objects, value);
	case KEY_CONTEXT:
		return filter_add_contexts(filter, value);
	case KEY_FOCUS:
		return filter_add_pattern(&filter->focus, value);
	case KEY_IGNORE:
		return filter_add_pattern(&filter->ignore, value);
	case KEY_CGROUP:
		return filter_add_names(&filter->cgroups, value);
	case KEY_INLINE:
	case KEY_NO_INLINE:
		state->inputs[0].selection.expands_inlines = key == KEY_INLINE;
		return 0;
	case KEY_LINES:
		state->inputs[0].selection.appends_lines = true;
		return 0;
	case KEY_DEBUG_DIR:
	case KEY_VMLINUX:
		return set_debug_option(&state->search, key, value);
	case KEY_ONE_WEIGHT:
	case KEY_TWO_WEIGHTS:
		state->folded_weight_count = key == KEY_ONE_WEIGHT ? 1 : 2;
		return 0;
	case KEY_WITH_ARGS:
		state->with_args = true;
		return 0;
	case KEY_IDLE:
		filter->idle = true;
		return 0;
	default:
		state->sorts_by_line |= key == 's' && value && strstr(value, "srcline");
		return state->view->set_option(state->view_settings, key, value);
	}
}

/*
 * Returns whether option @key is in the filter line of the heading. Events and dates have separate
 * lines.
 */
static bool is_heading_filter(int key)
{
	return key == 'c' || key == 'C' || key == 'd' || (key >= KEY_PID && key <= LAST_FILTER_KEY);
}

static int parse_date_ranges(struct report_state *state)
{
	struct report_input *inputs = state->inputs;
	u64 now = clock_get_ns(CLOCK_REALTIME);

	/* With one input and two date ranges, compare that input with itself. */
	if (state->nr_inputs < 2 &&
	    (inputs[0].since != inputs[1].since || inputs[0].until != inputs[1].until)) {
		inputs[1].path = inputs[0].path;
		state->nr_inputs = 2;
	}
	for (size_t i = 0; i < ARRAY_SIZE(state->inputs); i++) {
		inputs[i].now = now;
		if (date_range_parse(&inputs[i].range, inputs[i].since, inputs[i].until, now))
			return -1;
	}
	return 0;
}

static int parse_arguments(struct report_state *state, const struct cli_arguments *arguments)
{
	char **filters = &state->inputs[0].selection.filters;

	if (cli_apply_settings(arguments, set_report_option, state))
		return -1;
	for (char **operand = arguments->operands; *operand; operand++) {
		if (add_input(state, *operand))
			return -1;
	}
	array_for_each(setting, &arguments->settings) {
		if (is_heading_filter(setting->key))
			text_append(filters, "%s--%s %s", *filters ? " " : "",
				    setting->option->name, setting->value);
	}
	return parse_date_ranges(state);
}

static int write_view(const struct report_state *state, FILE *out)
{
	const struct selection *first = &state->inputs[0].selection;
	const struct selection *second = &state->inputs[1].selection;

	if (!state->view->write_diff)
		return state->view->write(out, first, state->view_settings);
	return state->view->write_diff(out, first, state->nr_inputs > 1 ? second : NULL,
				       state->view_settings);
}

static int write_output(struct report_state *state)
{
	struct output output __cleanup(output_discard) = {};
	struct output_policy policy = { state->view->may_replace_pprof ? reject_recording :
									 reject_binary_profile };

	if (output_open(&output, state->output_path, &policy) || write_view(state, output.file))
		return -1;
	return output_close(&output);
}

/* Deselects all but the first event of @selection, and lists the others in a notice. */
static void keep_first_event(struct selection *selection)
{
	const struct profile *profile = &selection->profile;
	__cleanup_free char *other_names = NULL;

	for (size_t i = 1; i < selection->events.count; i++)
		text_append(&other_names, "%s%s", other_names ? ", " : "",
			    profile_get_event_name(profile, selection->events.items[i].id));
	if (other_names)
		print_notice("showing %s; --event selects another: %s",
			     profile_get_event_name(profile, selection->events.items[0].id),
			     other_names);
	selection->events.count = 1;
}

/*
 * Prints a notice if @selection is empty and, if @prints_input_warnings, the input's warnings and
 * lost samples. The output may have no heading, or go where nobody reads it.
 */
static void print_warnings(const struct selection *selection, bool prints_input_warnings)
{
	struct heading heading __cleanup(heading_deinit) = {};
	u64 shown_count = 0, recorded_count = 0, hidden_idle_count = 0;

	heading_add_warnings(&heading, &selection->profile);
	array_for_each(event, &selection->events) {
		heading_add_losses(&heading, &selection->profile, event);
		shown_count += event->sample_count;
		recorded_count += event->quality.samples;
		hidden_idle_count += event->idle_hidden;
	}
	for (size_t i = 0; prints_input_warnings && i < heading.lines.count; i++)
		print_notice("%s", heading.lines.items[i].text);
	if (!shown_count)
		print_notice("%s", hidden_idle_count ?
					   "there are only idle samples: --idle shows them" :
				   recorded_count ? "no sample passes the filters" :
						    "there are no samples");
}

/* Returns whether any option needs the times, CPUs or code offsets of the samples of @input. */
static bool needs_sample_details(const struct report_state *state, const struct report_input *input)
{
	return state->search.is_user_specified || input->selection.expands_inlines ||
	       input->selection.appends_lines || input->since || input->until ||
	       filter_get_required_fields(&state->filter) & (MISSING_TIMES | MISSING_CPUS);
}

static bool filters_by_stack(const struct filter *filter)
{
	return filter->objects.count || filter->leaf_objects.count || filter->focus.count ||
	       filter->ignore.count;
}

/* Loads the profile of @input, and the debug data that @state requires. Returns 0 or -1. */
static int load_input(const struct report_state *state, struct report_input *input)
{
	struct selection *selection = &input->selection;
	bool needs_details = needs_sample_details(state, input);
	struct read_options options = {
		.totals_only = state->view->totals_only && !needs_details,
		.folded_weight_count = state->folded_weight_count,
		.counts_only = state->view->counts_only && !needs_details &&
			       !filters_by_stack(&state->filter),
	};
	bool needs_lines =
		selection->expands_inlines || selection->appends_lines || state->sorts_by_line;

	if (load_profile(&selection->profile, input->path, input->range, options))
		return -1;
	selection->search = &state->search;
	return load_debug_data(&selection->profile, &state->search, needs_lines);
}

/*
 * Warns if @profile was read with two weights by default. Two numbers at the end of every line may
 * also be a frame name such as "worker 1" and one weight.
 */
static void warn_ambiguous_weights(const struct report_state *state, const struct profile *profile)
{
	bool expects_two_weights = state->view->write_diff && state->nr_inputs == 1;

	if (profile->is_differential && !state->folded_weight_count && !expects_two_weights)
		print_notice(
			"every line ends in two numbers, which is ambiguous: they are read as weights "
			"before and after. Pass --one-weight if the first is part of a frame's name, "
			"or --two-weights to confirm");
}

/*
 * Warns if every folded stack in @profile has one frame, because any list of names and numbers,
 * such as /proc/vmstat, parses that way. A diff of two such lists is valid, so it gets no warning.
 */
static void warn_single_frames(const struct report_state *state, const struct profile *profile)
{
	if (state->folded_weight_count || state->view->write_diff || profile->is_differential ||
	    profile->stacks.count <= 2 ||
	    strcmp(profile_get_metadata(profile, "format"), folded_format.name) != 0)
		return;
	array_for_each(stack, &profile->stacks) {
		if (stack->parent)
			return;
	}
	print_notice(
		"no line has a caller, so this may be any list of names and numbers: it is read as "
		"folded stacks. Pass --one-weight to confirm");
}

/* Fails if an option applies to none of the inputs. */
static int check_options_are_applicable(const struct report_state *state)
{
	bool has_folded_input = false, has_locations = false;

	for (size_t i = 0; i < state->nr_inputs; i++) {
		const struct profile *profile = &state->inputs[i].selection.profile;

		has_folded_input |=
			!strcmp(profile_get_metadata(profile, "format"), folded_format.name);
		has_locations |=
			!(profile->missing_fields & MISSING_OBJECTS) || profile->sources.count > 1;
	}
	if (state->folded_weight_count && !has_folded_input)
		return fail("--one-weight and --two-weights require folded stacks as input");
	if (!has_locations &&
	    (state->inputs[0].selection.appends_lines || state->search.is_user_specified))
		return fail(
			"--lines, --debug-dir and --vmlinux require an input that records programs or libraries");
	if (!has_locations && state->inputs[0].selection.expands_inlines)
		print_notice("--inline has no effect: the input records no programs or libraries");
	return 0;
}

/* Returns whether @fd is the same terminal or file as standard error. */
static bool is_same_as_stderr(int fd)
{
	struct stat fd_status, stderr_status;

	return !fstat(fd, &fd_status) && !fstat(STDERR_FILENO, &stderr_status) &&
	       fd_status.st_dev == stderr_status.st_dev && fd_status.st_ino == stderr_status.st_ino;
}

static bool would_repeat_warnings(const struct report_state *state)
{
	return state->view->includes_warnings && !state->output_path &&
	       is_same_as_stderr(STDOUT_FILENO);
}

/*
 * Warns about the parts of the date range of @input that were not recorded. --time selects a part
 * of the recorded window, so with it the ends of the date range are not checked.
 */
static void warn_unrecorded_time(const struct report_state *state, struct report_input *input)
{
	bool has_time_filter = filter_get_required_fields(&state->filter) & MISSING_TIMES;

	coverage_warn_unrecorded(&input->selection.profile,
				 has_time_filter ? ALL_DATES : input->range, input->now);
}

static int load_and_write_view(struct report_state *state)
{
	state->nr_inputs = MAX(state->nr_inputs, 1);
	for (size_t i = 0; i < state->nr_inputs; i++) {
		struct selection *selection = &state->inputs[i].selection;

		selection->expands_inlines = state->inputs[0].selection.expands_inlines;
		selection->appends_lines = state->inputs[0].selection.appends_lines;
		if (load_input(state, &state->inputs[i]) ||
		    selection_apply(selection, &state->filter))
			return -1;
		warn_unrecorded_time(state, &state->inputs[i]);
		if (state->view->redacts_arguments && !state->with_args)
			profile_redact_arguments(&selection->profile);
		if (state->view->first_event_only && !selection->profile.is_differential)
			keep_first_event(selection);
		warn_ambiguous_weights(state, &selection->profile);
		warn_single_frames(state, &selection->profile);
		print_warnings(selection, !would_repeat_warnings(state));
	}
	return check_options_are_applicable(state) ?: write_output(state);
}

int run_report_command(const struct cli_arguments *arguments, const struct view *view,
		       void *settings)
{
	struct report_state state = { .view = view,
				      .view_settings = settings,
				      .filter.idle = view->includes_idle,
				      .filter.only_queued = view->includes_queue_waits };
	int status = EXIT_SUCCESS;

	for (size_t i = 0; i < ARRAY_SIZE(state.inputs); i++)
		selection_init(&state.inputs[i].selection);
	if (parse_arguments(&state, arguments))
		status = cli_report_usage_error(arguments->command);
	else if (load_and_write_view(&state))
		status = cli_report_failure();
	for (size_t i = 0; i < ARRAY_SIZE(state.inputs); i++)
		selection_deinit(&state.inputs[i].selection);
	file_search_deinit(&state.search);
	filter_deinit(&state.filter);
	return status;
}

int apply_view_options(const struct cli_arguments *arguments, const struct view *view,
		       void *settings)
{
	array_for_each(setting, &arguments->settings) {
		for (const struct cli_option *option = input_filter_options; option->key; option++)
			if (setting->option == option)
				return fail(
					"--%s requires a recording as input, and cannot be used with a command",
					option->name);
	}
	return cli_apply_settings(arguments, view->set_option, settings);
}

int write_view_from_fd(int fd, struct output *output, const struct view *view, void *settings)
{
	struct filter filter __cleanup(filter_deinit) = { .idle = view->includes_idle };
	struct selection selection = {};
	int result;

	selection_init(&selection);
	selection.notices_printed = is_same_as_stderr(output->fd);
	result = load_profile_from_fd(&selection.profile, fd, "the recording", ALL_DATES,
				      (struct read_options){}) ||
		 selection_apply(&selection, &filter);
	if (!result) {
		print_warnings(&selection, true);
		result = view->write(output->file, &selection, settings) || output_publish(output);
	}
	selection_deinit(&selection);
	return result ? cli_report_failure() : EXIT_SUCCESS;
}
