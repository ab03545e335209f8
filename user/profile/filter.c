// SPDX-License-Identifier: GPL-2.0-or-later
/* Parses sample filters, and applies them to a profile. */
#include "profile/filter.h"

#include <math.h>

#include "base/error.h"

#define IRQS_OFF_NAME "irqs-off"
#define PERF_LIST_FILE_PREFIX "file://"
#define MAX_SECONDS 1e10

/* The criteria that a frame matches, or that some frame of a stack matches. */
enum match_flag {
	MATCH_OBJECT = 1 << 0,
	MATCH_FOCUS = 1 << 1,
	MATCH_IGNORE = 1 << 2,
	MATCH_LEAF_OBJECT = 1 << 3, /* tested only on the innermost frame */
};

static void filter_names_deinit(filter_names *names)
{
	array_for_each(name, names)
		free(*name);
	array_deinit(names);
}

static void filter_patterns_deinit(filter_patterns *patterns)
{
	array_for_each(pattern, patterns) {
		regfree(*pattern);
		free(*pattern);
	}
	array_deinit(patterns);
}

void filter_deinit(struct filter *filter)
{
	filter_names_deinit(&filter->events);
	filter_names_deinit(&filter->comms);
	filter_names_deinit(&filter->cgroups);
	filter_names_deinit(&filter->objects);
	filter_names_deinit(&filter->leaf_objects);
	filter_patterns_deinit(&filter->focus);
	filter_patterns_deinit(&filter->ignore);
	id_list_deinit(&filter->pids);
	id_list_deinit(&filter->tids);
	id_list_deinit(&filter->cpus);
}

static int add_name(void *context, const char *name)
{
	filter_names *names = context;

	if (!name[0])
		return fail("a name is empty");
	if (!strncmp(name, PERF_LIST_FILE_PREFIX, strlen(PERF_LIST_FILE_PREFIX)))
		return fail("perf's " PERF_LIST_FILE_PREFIX
			    " lists are not supported: list the names with commas");
	*array_push(names) = xstrdup(name);
	return 0;
}

int filter_add_names(filter_names *names, const char *list)
{
	/* The commas may be part of one name, as in a raw event. */
	if (strchr(list, ','))
		add_name(names, list);
	return parse_list(list, add_name, names);
}

int filter_add_events(struct filter *filter, const char *list)
{
	return add_name(&filter->events, list);
}

int filter_add_pattern(filter_patterns *patterns, const char *text)
{
	regex_t *pattern = XNEW(regex_t);
	int error = regcomp(pattern, text, REG_EXTENDED | REG_NOSUB);
	char error_text[128];

	if (error) {
		regerror(error, pattern, error_text, sizeof(error_text));
		free(pattern);
		return fail("'%s' is not a regular expression: %s", text, error_text);
	}
	*array_push(patterns) = pattern;
	return 0;
}

static int add_context(void *data, const char *name)
{
	struct filter *filter = data;
	int context;

	if (!strcmp(name, IRQS_OFF_NAME)) {
		filter->irqs_off = true;
		return 0;
	}
	context = parse_choice(name, context_names, NR_CONTEXTS);
	if (context < 0)
		return fail("%s, " IRQS_OFF_NAME, error_get_message());
	filter->contexts |= 1U << context;
	filter->idle |= context == CONTEXT_IDLE;
	return 0;
}

int filter_add_contexts(struct filter *filter, const char *list)
{
	return parse_list(list, add_context, filter);
}

static int parse_time_bound(struct time_bound *bound, const char *text)
{
	size_t length = strlen(text);
	double validated_value;

	*bound = (struct time_bound){ BOUND_OPEN, 0 };
	if (!length)
		return 0;
	/* A double lacks nanosecond precision after months of uptime. */
	bound->value = strtold(text, NULL);
	if (text[length - 1] == '%') {
		bound->kind = BOUND_PERCENT;
		return parse_percent(text, 0, 100, &validated_value);
	}
	bound->kind = text[0] == '+' ? BOUND_AFTER_START : BOUND_CLOCK;
	return parse_real(text, 0, MAX_SECONDS, &validated_value);
}

int filter_set_time(struct filter *filter, const char *range)
{
	__cleanup_free char *start_text = xstrdup(range);
	char *end_text = strpbrk(start_text, ",-");

	if (!end_text)
		return fail("'%s' is not a range such as 120.5,121 or +1,+2.5 or 10%%-20%%", range);
	*end_text++ = '\0';
	if (parse_time_bound(&filter->from, start_text) || parse_time_bound(&filter->to, end_text))
		return -1;
	if (filter->from.kind == filter->to.kind && filter->from.value > filter->to.value)
		return fail("'%s' ends before it starts", range);
	return 0;
}

bool filter_names_contain(const filter_names *names, const char *name)
{
	array_for_each(listed_name, names) {
		if (!strcmp(*listed_name, name))
			return true;
	}
	return false;
}

u32 filter_get_required_fields(const struct filter *filter)
{
	return (filter->comms.count || filter->cgroups.count || filter->pids.ids.count ||
				filter->tids.ids.count ?
			MISSING_THREADS :
			0) |
	       (filter->from.kind || filter->to.kind ? MISSING_TIMES : 0) |
	       (filter->cpus.ids.count ? MISSING_CPUS : 0) |
	       (filter->contexts || filter->irqs_off ? MISSING_CONTEXTS : 0) |
	       (filter->objects.count || filter->leaf_objects.count ? MISSING_OBJECTS : 0);
}

/* Returns whether @name is "[kernel]" or an alias of it that perf or kflame script prints. */
static bool is_kernel_image_name(const char *name)
{
	static const char *const names[] = { "[kernel]", "[kernel.kallsyms]", "kernel.kallsyms",
					     "[kernel.vmlinux]", "vmlinux" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (!strcmp(name, names[i]))
			return true;
	}
	return false;
}

/*
 * Returns whether @requested matches @name: "libz" matches libz.so.1, and "ext4" and "ext4.ko"
 * match [ext4].
 */
static bool matches_object_name(const char *requested, const char *name)
{
	size_t length = strlen(requested);

	if (is_kernel_image_name(requested) && is_kernel_image_name(name))
		return true;
	if (!strncmp(name, requested, length) &&
	    (!name[length] || !strncmp(name + length, ".so", 3)))
		return true;
	if (length > 3 && !strcmp(requested + length - 3, ".ko"))
		length -= 3;
	return name[0] == '[' && !strncmp(name + 1, requested, length) &&
	       !strcmp(name + 1 + length, "]");
}

static bool matches_any_object(const filter_names *names, const struct profile *profile,
			       const struct object *object)
{
	array_for_each(requested, names) {
		if (matches_object_name(*requested, profile_get_object_name(profile, object)))
			return true;
	}
	return filter_names_contain(names, profile_get_string(profile, object->path));
}

static bool matches_any_pattern(const filter_patterns *patterns, const char *name)
{
	array_for_each(pattern, patterns) {
		if (!regexec(*pattern, name, 0, NULL, 0))
			return true;
	}
	return false;
}

static u8 match_frame(const struct filter *filter, const struct profile *profile,
		      const struct frame *frame)
{
	const struct object *object = &profile->objects.items[frame->object];
	struct frame_name buffer;
	const char *name = profile_get_frame_name(profile, frame, &buffer);

	return (matches_any_object(&filter->objects, profile, object) ? MATCH_OBJECT : 0) |
	       (matches_any_object(&filter->leaf_objects, profile, object) ? MATCH_LEAF_OBJECT :
									     0) |
	       (matches_any_pattern(&filter->focus, name) ? MATCH_FOCUS : 0) |
	       (matches_any_pattern(&filter->ignore, name) ? MATCH_IGNORE : 0);
}

static u8 get_required_flags(const struct filter *filter)
{
	return (filter->objects.count ? MATCH_OBJECT : 0) |
	       (filter->leaf_objects.count ? MATCH_LEAF_OBJECT : 0) |
	       (filter->focus.count ? MATCH_FOCUS : 0);
}

/* Returns an allocated array with the match flags of each stack. */
static u8 *match_stacks(const struct filter *filter, const struct profile *profile)
{
	__cleanup_free u8 *frame_flags = XNEWVEC(u8, profile->frames.count);
	u8 *stack_flags = XCNEWVEC(u8, profile->stacks.count);

	if (!get_required_flags(filter) && !filter->ignore.count)
		return stack_flags;
	for (size_t i = 0; i < profile->frames.count; i++)
		frame_flags[i] = match_frame(filter, profile, &profile->frames.items[i]);
	for (size_t i = 1; i < profile->stacks.count; i++) {
		const struct stack *stack = &profile->stacks.items[i];

		stack_flags[i] = (stack_flags[stack->parent] & ~MATCH_LEAF_OBJECT) |
				 frame_flags[stack->frame];
	}
	return stack_flags;
}

static bool is_id_selected(const struct id_list *list, u32 id)
{
	return !list->ids.count || id_list_contains(list, id);
}

static bool is_cgroup_selected(const filter_names *cgroups, const char *path)
{
	path += strspn(path, "/");
	array_for_each(cgroup, cgroups) {
		const char *prefix = *cgroup + strspn(*cgroup, "/");
		size_t length = strlen(prefix);

		length -= length && prefix[length - 1] == '/';
		if (!length ||
		    (!strncmp(path, prefix, length) && (!path[length] || path[length] == '/')))
			return true;
	}
	return !cgroups->count;
}

static bool *select_threads(const struct filter *filter, const struct profile *profile)
{
	bool *is_selected = XNEWVEC(bool, profile->threads.count);

	for (size_t i = 0; i < profile->threads.count; i++) {
		const struct thread *thread = &profile->threads.items[i];

		is_selected[i] = is_id_selected(&filter->pids, thread->pid) &&
				 is_id_selected(&filter->tids, thread->tid) &&
				 is_cgroup_selected(&filter->cgroups,
						    profile_get_string(profile, thread->cgroup)) &&
				 (!filter->comms.count ||
				  filter_names_contain(&filter->comms,
						       profile_get_comm(profile, thread->comm)));
	}
	return is_selected;
}

static bool is_context_selected(const struct filter *filter, u8 context)
{
	return (!filter->contexts || filter->contexts & 1U << (context & CONTEXT_MASK)) &&
	       (!filter->irqs_off || context & CONTEXT_IRQS_OFF);
}

static u64 resolve_time_bound(struct time_bound bound, const struct profile *profile, u64 open_time)
{
	long double nanoseconds = bound.value * NSEC_PER_SEC;

	if (bound.kind == BOUND_OPEN)
		return open_time;
	if (bound.kind == BOUND_PERCENT)
		nanoseconds = bound.value / 100 * MIN(profile_get_duration(profile), INT64_MAX);
	return (bound.kind == BOUND_CLOCK ? 0 : profile->start_time) + (u64)roundl(nanoseconds);
}

static void narrow_window(struct profile *profile, struct interval range)
{
	u64 start = MIN(MAX(range.start, profile->start_time), profile->end_time);

	profile->has_range |= range.start || range.end != UINT64_MAX;
	if (profile->start_date)
		profile->start_date += start - profile->start_time;
	profile->start_time = start;
	profile->end_time = MAX(MIN(range.end, profile->end_time), start);
}

void filter_apply(const struct filter *filter, struct profile *profile, u64 *idle_hidden)
{
	__cleanup_free bool *is_thread_selected = select_threads(filter, profile);
	__cleanup_free u8 *stack_flags = match_stacks(filter, profile);
	struct interval range = { resolve_time_bound(filter->from, profile, 0),
				  resolve_time_bound(filter->to, profile, UINT64_MAX) };
	/*
	 * An absolute end time is inclusive, as in perf. So is the end of the window, which is the
	 * time of the last sample.
	 */
	bool includes_end = filter->to.kind == BOUND_CLOCK || range.end >= profile->end_time ||
			    range.end == range.start;
	u8 required_flags = get_required_flags(filter);
	size_t kept_count = 0;

	array_for_each(sample, &profile->samples) {
		if (!is_thread_selected[sample->thread] ||
		    stack_flags[sample->stack] != required_flags ||
		    !is_id_selected(&filter->cpus, sample->cpu) ||
		    !is_context_selected(filter, sample->context))
			continue;
		if (!sample_clip(profile, sample, range) &&
		    !(includes_end && !sample_is_interval(sample) && sample->time == range.end))
			continue;
		if (sample_is_only_queued(sample) && !filter->only_queued)
			continue;
		if (!filter->idle && (sample->context & CONTEXT_MASK) == CONTEXT_IDLE)
			idle_hidden[sample->event]++;
		else
			profile->samples.items[kept_count++] = *sample;
	}
	profile->samples.count = kept_count;
	narrow_window(profile, range);
}

u64 profile_date_to_time(const struct profile *profile, u64 date)
{
	__int128 time = (__int128)profile->start_time + date - profile->start_date;

	return date == UINT64_MAX ? date : !date ? 0 : (u64)MIN(MAX(time, 0), UINT64_MAX);
}

int filter_crop(struct profile *profile, struct date_range range)
{
	struct interval times = filter_convert_dates(profile, range);

	if (date_range_is_all(range))
		return 0;
	if (!profile->start_date || profile->missing_fields & MISSING_TIMES)
		return fail("the input records no dates");
	if (times.start >= profile->end_time || times.end <= profile->start_time)
		return fail("nothing was recorded in that range: the input runs from %s to %s",
			    format_date(profile->start_date).text,
			    format_date(profile->start_date + profile_get_duration(profile)).text);
	profile_clip_samples(profile, times);
	profile_count_triggered(profile);
	narrow_window(profile, times);
	return 0;
}
