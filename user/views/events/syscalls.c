// SPDX-License-Identifier: GPL-2.0-or-later
/* Filtering, ordering and summary statistics of traced system calls. */
#include "views/events/syscalls.h"

#include "events/trace_events.h"
#include "events/syscall_names.h"
#include "profile/interval.h"
#include "views/events/syscall_format.h"
#include "analysis/groups.h"

struct log_line {
	u64 time; /* end of the system call */
	u64 sequence; /* arrival order, which breaks ties in @time */
	char *text;
};

struct syscall_log {
	FILE *out;
	const struct syscall_options *options;
	struct groups numbers; /* keyed by architecture and number; indexes match @infos */
	ARRAY(struct syscall_info) infos;
	ARRAY(struct log_line) lines; /* buffered until syscall_log_flush() */
	u64 next_sequence;
};

static const struct column summary_columns[] = {
	{ "Syscall", "syscall", COLUMN_TEXT }, { "Calls", "calls", COLUMN_COUNT },
	{ "Errors", "errors", COLUMN_COUNT },  { "Total", "total_ns", COLUMN_TIME },
	{ "Min", "min_ns", COLUMN_TIME },      { "Average", "average_ns", COLUMN_TIME },
	{ "Max", "max_ns", COLUMN_TIME },      { "Thread", "tid", COLUMN_ID },
	{ "Command", "comm", COLUMN_TEXT },    { 0 },
};

#define TOTAL_COLUMN 3
#define THREAD_COLUMN 7

struct syscall_log *syscall_log_create(FILE *out, const struct syscall_options *options)
{
	struct syscall_log *log = XCNEW(struct syscall_log);

	log->out = out;
	log->options = options;
	groups_init(&log->numbers);
	return log;
}

void syscall_log_destroy(struct syscall_log *log)
{
	array_for_each(line, &log->lines)
		free(line->text);
	array_for_each(info, &log->infos)
		free(info->name);
	array_deinit(&log->lines);
	array_deinit(&log->infos);
	groups_deinit(&log->numbers);
	free(log);
}

static const struct syscall_info *get_syscall_info(struct syscall_log *log, u32 arch, s64 number)
{
	const struct group *group =
		groups_intern(&log->numbers, (struct group_key){ { arch, number } });
	size_t index = group - log->numbers.entries.items;

	if (index == log->infos.count) {
		char *name = syscall_get_name(arch, number);

		*array_push(&log->infos) = (struct syscall_info){
			name, syscall_get_argument_types(name), syscall_returns_address(name),
			syscall_list_contains(log->options->name_list, name)
		};
	}
	return &log->infos.items[index];
}

/*
 * Copies @sample's fields to @record and returns the system call's properties. Returns NULL if
 * @sample is not a system call or does not pass the filters.
 */
static const struct syscall_info *parse_syscall(struct syscall_log *log,
						const struct profile *profile,
						const struct sample *sample,
						struct kflame_syscall *record)
{
	const struct syscall_info *info;

	if (!profile_copy_fields(profile, sample, KFLAME_FIELDS_SYSCALL, record, sizeof(*record)) ||
	    sample->weight < log->options->min_duration ||
	    (log->options->only_failures && !syscall_has_failed(record)))
		return NULL;
	info = get_syscall_info(log, record->arch, record->number);
	return info->is_selected ? info : NULL;
}

static void write_syscall(FILE *out, struct syscall_log *log, const struct profile *profile,
			  const struct sample *sample)
{
	struct sample unclipped = sample_get_unclipped(profile, sample);
	struct kflame_syscall record;
	const struct syscall_info *info = parse_syscall(log, profile, &unclipped, &record);

	if (info && log->options->table.json)
		syscall_write_json(out, profile, &unclipped, &record, info);
	else if (info)
		syscall_write_text(out, profile, &unclipped, &record, info);
}

void syscall_log_add(struct syscall_log *log, const struct profile *profile,
		     const struct sample *sample)
{
	struct log_line line = { sample->time, log->next_sequence++ };
	size_t size;
	FILE *out = open_memstream(&line.text, &size);

	if (!out)
		xmalloc_failed(BUFSIZ);
	write_syscall(out, log, profile, sample);
	fclose(out);
	*array_push(&log->lines) = line;
}

static int compare_lines(const void *left, const void *right)
{
	const struct log_line *a = left, *b = right;

	return COMPARE(a->time, b->time) ?: COMPARE(a->sequence, b->sequence);
}

void syscall_log_flush(struct syscall_log *log, u64 time)
{
	size_t pending_count = 0;

	array_sort(&log->lines, compare_lines);
	array_for_each(line, &log->lines) {
		if (line->time > time) {
			log->lines.items[pending_count++] = *line;
			continue;
		}
		fputs(line->text, log->out);
		free(line->text);
	}
	log->lines.count = pending_count;
}

/*
 * Fills @stats from @sample, which holds either statistics or a single system call. Returns the
 * system call's properties, or NULL where parse_syscall() does.
 */
static const struct syscall_info *parse_syscall_stats(struct syscall_log *log,
						      const struct profile *profile,
						      const struct sample *sample,
						      struct kflame_syscall_stats *stats)
{
	const struct syscall_info *info;
	struct kflame_syscall record;

	if (profile_copy_fields(profile, sample, KFLAME_FIELDS_SYSCALL_STATS, stats,
				sizeof(*stats)))
		return get_syscall_info(log, stats->arch, stats->number);
	info = parse_syscall(log, profile, sample, &record);
	*stats = (struct kflame_syscall_stats){ .nr_calls = 1,
						.nr_errors = info && syscall_has_failed(&record),
						.min_duration = sample->weight,
						.max_duration = sample->weight };
	return info;
}

/*
 * Adds the samples of @event to @groups. The key is the system call's name, plus the TID and
 * command name if grouping by thread. The extra sum is the number of errors.
 */
static void collect_syscall_stats(struct groups *groups, struct syscall_log *log,
				  const struct profile *profile, int event)
{
	array_for_each(sample, &profile->samples) {
		const struct thread *thread = &profile->threads.items[sample->thread];
		struct sample unclipped = sample_get_unclipped(profile, sample);
		struct group_key key = {};
		struct kflame_syscall_stats stats;
		struct group *group;
		const struct syscall_info *info =
			sample->event == event ?
				parse_syscall_stats(log, profile, &unclipped, &stats) :
				NULL;

		if (!info || !info->is_selected)
			continue;
		if (log->options->by_thread)
			key = (struct group_key){ { 0, thread->tid, thread->comm } };
		key.values[0] = strtab_intern(&groups->strings, info->name);
		group = groups_add_samples(groups, key, stats.nr_calls, sample->weight,
					   stats.min_duration, stats.max_duration);
		group->clipped_time += unclipped.weight - sample->weight;
		group->extra_sum += stats.nr_errors;
	}
}

static void write_summary(struct syscall_log *log, const struct selection *selection, int event)
{
	struct table_options options = log->options->table;
	struct column columns[ARRAY_SIZE(summary_columns)];
	struct table table __cleanup(table_deinit) = { columns };
	struct groups groups __cleanup(groups_deinit);
	__cleanup_free char *title = NULL;
	struct table_writer writer;

	memcpy(columns, summary_columns, sizeof(columns));
	if (!log->options->by_thread)
		columns[THREAD_COLUMN].title = NULL;
	groups_init(&groups);
	collect_syscall_stats(&groups, log, &selection->profile, event);
	array_for_each(group, &groups.entries)
		*array_push(&table.rows) = (struct row){ {
			{ .text = groups_get_text(&groups, group, 0) },
			{ group->count },
			{ group->extra_sum },
			{ group->total },
			{ group->min },
			{ group_get_average(group) },
			{ group->max },
			{ group->key.values[1] },
			{ .text = profile_get_comm(&selection->profile, group->key.values[2]) },
		} };
	title = xasprintf("%s system call%s, %s", format_count(groups.count).text,
			  get_plural_suffix(groups.count), format_duration(groups.total).text);
	options.max_rows = options.max_rows ?: UINT64_MAX;
	table_writer_begin(&writer, log->out, selection, &options);
	table_writer_add_ranked(&writer, &table, TOTAL_COLUMN, title, "syscalls");
	table_writer_end(&writer);
}

static bool has_syscall_stats(const struct profile *profile)
{
	struct kflame_syscall_stats stats;

	array_for_each(sample, &profile->samples) {
		if (profile_copy_fields(profile, sample, KFLAME_FIELDS_SYSCALL_STATS, &stats,
					sizeof(stats)))
			return true;
	}
	return false;
}

int syscalls_write(FILE *out, const struct selection *selection,
		   const struct syscall_options *options)
{
	const struct profile *profile = &selection->profile;
	int event = find_event_by_name(profile, SYSCALL_EVENT);
	bool has_stats = has_syscall_stats(profile);
	struct syscall_log *log;

	if (event < 0)
		return fail(
			"this input has no system calls: record them with 'kflame trace record'");
	if (has_stats && (options->only_failures || options->min_duration))
		return fail("--failure and --duration require individual system calls, "
			    "but this input has only statistics");
	if (options->table.max_rows && !options->summary && !has_stats)
		return fail("--entries requires --summary");
	log = syscall_log_create(out, options);
	if (options->summary || has_stats) {
		write_summary(log, selection, event);
	} else {
		__cleanup_free size_t *order = selection_sort_by_time(selection);

		for (size_t i = 0; i < profile->samples.count; i++)
			if (profile->samples.items[order[i]].event == event)
				write_syscall(out, log, profile, &profile->samples.items[order[i]]);
	}
	syscall_log_destroy(log);
	return 0;
}
