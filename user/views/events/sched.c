// SPDX-License-Identifier: GPL-2.0-or-later
/* The per-thread scheduling latency table and the history of time slices. */
#include "views/events/sched.h"

#include "base/number_format.h"
#include "base/error.h"
#include "base/text.h"
#include "events/generic.h"
#include "profile/interval.h"
#include "analysis/groups.h"
#include "views/json.h"

#define NAME_WIDTH 26

static const char *const state_names[KFLAME_NR_TASK_STATES] = {
	"preempted", "sleeping", "blocked", "disk wait", "exited",
};

/* One period in which a thread ran, and the run queue wait before it. Times are in nanoseconds. */
struct slice {
	u64 end;
	u64 runtime;
	u64 delay; /* length of the run queue wait */
	u64 runtime_in_range; /* part of @runtime in the selected range */
	u64 delay_in_range; /* part of @delay in the selected range */
	u32 tid;
	u32 thread; /* index in the profile's threads */
	u16 cpu;
	u16 state; /* enum kflame_task_state after the slice */
	bool ends_in_range;
	bool waits_in_range;
};

struct slices {
	const struct profile *profile;
	ARRAY(struct slice) entries;
};

/* The statistics of one thread. Times are in nanoseconds. */
struct thread_stats {
	u64 sort_value; /* the statistic that enum sched_order selects */
	u32 thread; /* index in the profile's threads, from the latest slice */
	u64 switch_count;
	u64 runtime;
	u64 total_delay;
	u64 average_delay; /* computed from unclipped waits */
	u64 p99_delay; /* computed from unclipped waits */
	struct slice max_delay_slice; /* the slice with the longest wait */
	const struct slice *competing_slice; /* result of find_competing_slice(), or NULL */
};

static void slices_deinit(struct slices *slices)
{
	array_deinit(&slices->entries);
}

static struct slice decode_slice(const struct profile *profile, const struct sample *sample,
				 const struct kflame_slice *fields)
{
	struct sample unclipped = sample_get_unclipped(profile, sample);
	struct interval range = profile_get_range(profile);
	struct interval wait = sample_get_queue_wait(profile, sample);
	u64 delay_in_range = interval_get_length(interval_clip(wait, range));

	return (struct slice){
		.end = unclipped.time,
		.runtime = MIN(unclipped.weight, unclipped.time),
		.delay = fields->delay,
		.runtime_in_range = MIN(sample->weight, sample->time),
		.delay_in_range = delay_in_range,
		.tid = profile->threads.items[sample->thread].tid,
		.thread = sample->thread,
		.cpu = sample->cpu,
		.state = fields->state % KFLAME_NR_TASK_STATES,
		.ends_in_range = unclipped.time <= range.end,
		.waits_in_range = delay_in_range || wait.start >= range.start,
	};
}

static int collect_slices(struct slices *slices, const struct selection *selection)
{
	const struct profile *profile = &selection->profile;
	int event = find_event_by_name(profile, SLICE_EVENT);

	*slices = (struct slices){ profile };
	if (event < 0)
		return fail("this input has no scheduling events: "
			    "record them with 'kflame sched record'");
	array_for_each(sample, &profile->samples) {
		struct kflame_slice fields;

		if (sample->event != event ||
		    !profile_copy_fields(profile, sample, KFLAME_SLICE_TYPE, &fields,
					 sizeof(fields)))
			continue;
		*array_push(&slices->entries) = decode_slice(profile, sample, &fields);
	}
	return 0;
}

static int compare_by_time(const void *left, const void *right)
{
	const struct slice *a = left, *b = right;

	return COMPARE(a->end, b->end) ?: COMPARE(a->cpu, b->cpu);
}

static int compare_by_cpu(const void *left, const void *right)
{
	return COMPARE(((const struct slice *)left)->cpu, ((const struct slice *)right)->cpu) ?:
		       compare_by_time(left, right);
}

static int compare_by_tid_and_delay(const void *left, const void *right)
{
	const struct slice *a = left, *b = right;

	return COMPARE(a->tid, b->tid)				     ?:
		       COMPARE(a->waits_in_range, b->waits_in_range) ?:
		       COMPARE(a->delay, b->delay)		     ?:
								       compare_by_time(a, b);
}

static int compare_thread_stats(const void *left, const void *right)
{
	const struct thread_stats *a = left, *b = right;

	return COMPARE(b->sort_value, a->sort_value) ?:
		       COMPARE(a->max_delay_slice.tid, b->max_delay_slice.tid);
}

/*
 * Computes the statistics of one thread from its slices, @first to @last inclusive. The slices that
 * wait in the selected range must come last, in ascending order of delay.
 */
static struct thread_stats compute_thread_stats(const struct slice *first, const struct slice *last,
						enum sched_order order)
{
	struct thread_stats stats = { .max_delay_slice = *last };
	u64 latest_end = 0, wait_count = 0, unclipped_delay = 0, sort_values[NR_SCHED_ORDERS];

	for (const struct slice *slice = first; slice <= last; slice++) {
		stats.switch_count += slice->ends_in_range;
		stats.runtime += slice->runtime_in_range;
		stats.total_delay += slice->delay_in_range;
		wait_count += slice->waits_in_range;
		unclipped_delay += slice->waits_in_range ? slice->delay : 0;
		stats.thread = slice->end >= latest_end ? slice->thread : stats.thread;
		latest_end = MAX(latest_end, slice->end);
	}
	if (wait_count) {
		stats.average_delay = unclipped_delay / wait_count;
		stats.p99_delay = (last - wait_count / 100)->delay;
	} else {
		stats.max_delay_slice.delay = 0;
	}
	sort_values[SCHED_BY_MAX] = stats.max_delay_slice.delay;
	sort_values[SCHED_BY_AVERAGE] = stats.average_delay;
	sort_values[SCHED_BY_SWITCHES] = stats.switch_count;
	sort_values[SCHED_BY_RUNTIME] = stats.runtime;
	stats.sort_value = sort_values[order];
	return stats;
}

/*
 * Returns a slice of the thread that ran longest on the CPU of @max_delay_slice during its wait,
 * adding up all slices of each thread. Returns NULL if there is none, or if the time that no
 * selected slice covers could hide a thread that ran longer. @slices must be sorted by CPU and
 * time.
 */
static const struct slice *find_competing_slice(const struct slices *slices,
						const struct slice *max_delay_slice)
{
	const struct slice *slice = bsearch(max_delay_slice, slices->entries.items,
					    slices->entries.count, sizeof(*slice), compare_by_cpu);
	u64 wait_end = max_delay_slice->end - max_delay_slice->runtime,
	    wait_start = wait_end - MIN(max_delay_slice->delay, wait_end), max_runtime = 0;
	struct groups threads __cleanup(groups_deinit);
	const struct slice *competing_slice = NULL;

	groups_init(&threads);
	while (slice && slice > slices->entries.items && slice[-1].cpu == max_delay_slice->cpu &&
	       slice[-1].end > wait_start) {
		u64 overlap, thread_runtime;

		slice--;
		overlap = slice->end - MAX(slice->end - slice->runtime, wait_start);
		thread_runtime =
			groups_add(&threads, (struct group_key){ { slice->tid } }, overlap)->total;
		if (thread_runtime > max_runtime && slice->tid != max_delay_slice->tid) {
			max_runtime = thread_runtime;
			competing_slice = slice;
		}
	}
	return max_runtime + threads.total >= max_delay_slice->delay ? competing_slice : NULL;
}

static char *format_thread_name(const struct profile *profile, u32 thread_index)
{
	const struct thread *thread = &profile->threads.items[thread_index];
	__cleanup_free char *name =
		xasprintf("%s:%u", profile_get_comm(profile, thread->comm), thread->tid);

	return text_escape_unprintable(name);
}

static void write_thread_name(FILE *out, const struct profile *profile, u32 thread)
{
	__cleanup_free char *name = format_thread_name(profile, thread);

	fprintf(out, "%s%*s", name, (int)(NAME_WIDTH - MIN(text_get_width(name), NAME_WIDTH)), "");
}

static double convert_ns_to_ms(u64 nanoseconds)
{
	return (double)nanoseconds / NSEC_PER_MSEC;
}

static double convert_ns_to_seconds(u64 nanoseconds)
{
	return (double)nanoseconds / NSEC_PER_SEC;
}

static void add_json_thread_stats(struct json_object *object, const struct profile *profile,
				  const struct thread_stats *stats)
{
	json_add_thread(object, profile, stats->thread);
	json_add_number(object, "runtime_ns", stats->runtime);
	json_add_number(object, "switches", stats->switch_count);
	json_add_number(object, "total_delay_ns", stats->total_delay);
	json_add_number(object, "average_delay_ns", stats->average_delay);
	json_add_number(object, "p99_delay_ns", stats->p99_delay);
	json_add_number(object, "max_delay_ns", stats->max_delay_slice.delay);
	json_add_number(object, "max_delay_end_ns",
			stats->max_delay_slice.end - stats->max_delay_slice.runtime);
	if (stats->competing_slice)
		json_add_thread(json_add_object(object, "ran_instead"), profile,
				stats->competing_slice->thread);
}

static void write_thread_stats(FILE *out, const struct profile *profile,
			       const struct thread_stats *stats)
{
	__cleanup_free char *competitor_name =
		stats->competing_slice ?
			format_thread_name(profile, stats->competing_slice->thread) :
			NULL;

	write_thread_name(out, profile, stats->thread);
	fprintf(out, " %12.3f %9s %10.3f %10.3f %10.3f %15.6f  %s\n",
		convert_ns_to_ms(stats->runtime), format_count(stats->switch_count).text,
		convert_ns_to_ms(stats->average_delay), convert_ns_to_ms(stats->p99_delay),
		convert_ns_to_ms(stats->max_delay_slice.delay),
		convert_ns_to_seconds(stats->max_delay_slice.end - stats->max_delay_slice.runtime),
		competitor_name ?: "-");
}

int sched_write_latency(FILE *out, const struct selection *selection,
			const struct sched_options *options)
{
	struct slices slices __cleanup(slices_deinit);
	struct json_object *json;
	ARRAY(struct thread_stats) threads = {};

	if (collect_slices(&slices, selection))
		return -1;
	array_sort(&slices.entries, compare_by_tid_and_delay);
	for (size_t i = 0, first = 0; i < slices.entries.count; i++) {
		if (i + 1 < slices.entries.count &&
		    slices.entries.items[i + 1].tid == slices.entries.items[i].tid)
			continue;
		*array_push(&threads) = compute_thread_stats(
			&slices.entries.items[first], &slices.entries.items[i], options->order);
		first = i + 1;
	}
	array_sort(&threads, compare_thread_stats);
	array_sort(&slices.entries, compare_by_cpu);

	json = options->json ? json_object_new_array() : NULL;
	if (!json && selection->profile.has_range)
		fputs("# Runtime is clipped to the range; the wait columns are unclipped\n", out);
	if (!json)
		fprintf(out, "%-*s %12s %9s %10s %10s %10s %15s  %s\n", NAME_WIDTH, "Thread",
			"Runtime ms", "Switches", "Avg wait", "p99 wait", "Max wait",
			"Max ended at", "Ran instead");
	array_for_each(stats, &threads) {
		stats->competing_slice = find_competing_slice(&slices, &stats->max_delay_slice);
		if (json)
			add_json_thread_stats(json_append_object(json), slices.profile, stats);
		else
			write_thread_stats(out, slices.profile, stats);
	}
	if (json)
		json_print(out, json);
	array_deinit(&threads);
	return 0;
}

/* Writes @slice as one line of JSON, since there may be millions of slices. */
static void write_slice_json(FILE *out, const struct profile *profile, const struct slice *slice)
{
	struct json_object *object = json_object_new_object();

	json_add_number(object, "time_ns", slice->end);
	json_add_number(object, "cpu", slice->cpu);
	json_add_thread(object, profile, slice->thread);
	json_add_number(object, "delay_ns", slice->delay_in_range);
	json_add_number(object, "runtime_ns", slice->runtime_in_range);
	json_add_text(object, "state", state_names[slice->state]);
	json_print_line(out, object);
}

int sched_write_history(FILE *out, const struct selection *selection,
			const struct sched_options *options)
{
	struct slices slices __cleanup(slices_deinit);

	if (collect_slices(&slices, selection))
		return -1;
	array_sort(&slices.entries, compare_by_time);
	if (!options->json)
		fprintf(out, "%15s %4s  %-*s %10s %10s  %s\n", "Time", "CPU", NAME_WIDTH, "Thread",
			"Wait ms", "Run ms", "State");
	array_for_each(slice, &slices.entries) {
		if (options->json) {
			write_slice_json(out, slices.profile, slice);
			continue;
		}
		fprintf(out, "%15.6f %4u  ", convert_ns_to_seconds(slice->end), slice->cpu);
		write_thread_name(out, slices.profile, slice->thread);
		fprintf(out, " %10.3f %10.3f  %s\n", convert_ns_to_ms(slice->delay_in_range),
			convert_ns_to_ms(slice->runtime_in_range), state_names[slice->state]);
	}
	return 0;
}
