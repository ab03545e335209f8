// SPDX-License-Identifier: GPL-2.0-or-later
/* Tables of lock contention, grouped by lock and by caller or thread. */
#include "views/events/locks.h"

#include "events/trace_events.h"
#include "profile/interval.h"
#include "analysis/groups.h"

/* Indexes in a group key. Each value is a string id. */
enum {
	KEY_INDEX_TYPE,
	KEY_INDEX_LOCK,
	KEY_INDEX_WAITER,
};

static const struct caller_style kernel_style = {
	"^_*trace(iter)?_|^_*(ww_|rt_|percpu_)?(mutex|rwsem|rwbase|rtlock)_|"
	"^_*(native_|pv_)?queued_(spin|read|write)_lock|^_*(do_)?(raw_|rt_)(spin|read|write)_lock|"
	"^_*(percpu_)?down($|[_.])",
	.kernel_depth = 1,
};

static const struct caller_style futex_style = {
	"^libc\\.so.*\\+0x|^_.*futex|lll_(clock)?lock|^syscall$",
	.user_depth = 4,
};

/* Returns the name that perf lock uses for the lock type in @flags (enum kflame_lock_flags). */
static const char *get_lock_type_name(u16 flags)
{
	switch (flags) {
	case 0:
		return "semaphore";
	case KFLAME_LOCK_SPIN:
		return "spinlock";
	case KFLAME_LOCK_SPIN | KFLAME_LOCK_READ:
		return "rwlock:R";
	case KFLAME_LOCK_SPIN | KFLAME_LOCK_WRITE:
		return "rwlock:W";
	case KFLAME_LOCK_READ:
		return "rwsem:R";
	case KFLAME_LOCK_WRITE:
		return "rwsem:W";
	case KFLAME_LOCK_RT:
		return "rt-mutex";
	case KFLAME_LOCK_RT | KFLAME_LOCK_READ:
		return "rwlock-rt:R";
	case KFLAME_LOCK_RT | KFLAME_LOCK_WRITE:
		return "rwlock-rt:W";
	case KFLAME_LOCK_PERCPU | KFLAME_LOCK_READ:
		return "pcpu-sem:R";
	case KFLAME_LOCK_PERCPU | KFLAME_LOCK_WRITE:
		return "pcpu-sem:W";
	default:
		return flags & KFLAME_LOCK_MUTEX ? "mutex" : "unknown";
	}
}

/*
 * Sets the lock type and name in @key from @sample. Returns false if @sample has neither lock nor
 * system call fields. Unnamed locks are distinguished only if @by_lock, since every inode may have
 * one.
 */
static bool set_lock_key(const struct profile *profile, const struct sample *sample, bool by_lock,
			 struct strtab *strings, struct group_key *key)
{
	struct kflame_syscall futex_syscall;
	struct kflame_lock lock;
	char name[sizeof(lock.name) + 16] = "-";

	if (profile_copy_fields(profile, sample, KFLAME_FIELDS_LOCK, &lock, sizeof(lock))) {
		if (*lock.name)
			snprintf(name, sizeof(name), "%.*s", (int)sizeof(lock.name), lock.name);
		else if (by_lock)
			snprintf(name, sizeof(name), "#%08x", lock.id);
		key->values[KEY_INDEX_TYPE] =
			strtab_intern(strings, get_lock_type_name(lock.flags));
	} else if (profile_copy_fields(profile, sample, KFLAME_FIELDS_SYSCALL, &futex_syscall,
				       sizeof(futex_syscall))) {
		if (by_lock)
			snprintf(name, sizeof(name), "%#llx in %u", futex_syscall.args[0],
				 profile->threads.items[sample->thread].pid);
		key->values[KEY_INDEX_TYPE] = strtab_intern(strings, "futex");
	} else {
		return false;
	}
	key->values[KEY_INDEX_LOCK] = strtab_intern(strings, name);
	return true;
}

static u32 intern_thread_name(const struct profile *profile, u32 thread_index,
			      struct strtab *strings)
{
	const struct thread *thread = &profile->threads.items[thread_index];
	__cleanup_free char *name =
		xasprintf("%s/%u", profile_get_comm(profile, thread->comm), thread->tid);

	return strtab_intern(strings, name);
}

static void collect_waits(struct groups *groups, const struct profile *profile, int event,
			  const struct caller_style *style, const struct lock_options *options)
{
	struct callers callers __cleanup(callers_deinit);

	callers_init(&callers, profile, &groups->strings, style, options->table.caller_depth);
	array_for_each(sample, &profile->samples) {
		struct group_key key = {};

		if (sample->event != event ||
		    !set_lock_key(profile, sample, options->by_lock, &groups->strings, &key))
			continue;
		if (options->by_thread)
			key.values[KEY_INDEX_WAITER] =
				intern_thread_name(profile, sample->thread, &groups->strings);
		else if (!options->by_lock)
			key.values[KEY_INDEX_WAITER] =
				callers_format_stack(&callers, sample->stack);
		groups_add_clipped_interval(groups, key, sample->weight,
					    sample_get_unclipped(profile, sample).weight);
	}
}

static void write_wait_table(struct table_writer *writer, const struct profile *profile, int event,
			     bool is_futex, const struct lock_options *options)
{
	struct column columns[TABLE_MAX_COLUMNS] = {
		{ "Waits", "waits", COLUMN_COUNT }, { "Total", "total_ns", COLUMN_TIME },
		{ "Max", "max_ns", COLUMN_TIME },   { "Average", "average_ns", COLUMN_TIME },
		{ "Kind", "kind", COLUMN_TEXT },    { "Lock", "lock", COLUMN_TEXT },
	};
	struct table table __cleanup(table_deinit) = { columns };
	struct groups groups __cleanup(groups_deinit);
	__cleanup_free char *title = NULL;

	if (options->by_thread)
		columns[6] = (struct column){ "Thread", "thread", COLUMN_TEXT };
	else if (!options->by_lock)
		columns[6] = (struct column){ "Caller", "caller", COLUMN_TEXT };
	groups_init(&groups);
	collect_waits(&groups, profile, event, is_futex ? &futex_style : &kernel_style, options);
	array_for_each(group, &groups.entries)
		*array_push(&table.rows) = (struct row){ {
			{ group->count },
			{ group->total },
			{ group->max },
			{ group_get_average(group) },
			{ .text = groups_get_text(&groups, group, KEY_INDEX_TYPE) },
			{ .text = groups_get_text(&groups, group, KEY_INDEX_LOCK) },
			{ .text = groups_get_text(&groups, group, KEY_INDEX_WAITER) },
		} };
	title = xasprintf("%s: %s wait%s, %s", is_futex ? "Futexes" : "Kernel locks",
			  format_count(groups.count).text, get_plural_suffix(groups.count),
			  format_duration(groups.total).text);
	table_writer_add_ranked(writer, &table, options->order, title,
				is_futex ? "futexes" : "locks");
}

int locks_write(FILE *out, const struct selection *selection, const struct lock_options *options)
{
	const struct profile *profile = &selection->profile;
	int lock_event = find_event_by_name(profile, LOCK_EVENT),
	    futex_event = find_event_by_name(profile, FUTEX_EVENT);
	struct table_writer writer;

	if (lock_event < 0 && futex_event < 0)
		return fail("this input has no lock waits: record them with 'kflame lock record'");
	table_writer_begin(&writer, out, selection, &options->table);
	if (lock_event >= 0)
		write_wait_table(&writer, profile, lock_event, false, options);
	if (futex_event >= 0)
		write_wait_table(&writer, profile, futex_event, true, options);
	table_writer_end(&writer);
	return 0;
}
