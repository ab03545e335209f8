// SPDX-License-Identifier: GPL-2.0-or-later
/* Enforcement of --push-max-series, by replacing the labels of the samples over the limit. */
#include "daemon/push/series_limit.h"

#include <ctype.h>

#include "formats/profile_builder.h"

#define SERIES_PER_LABEL_SET 2 /* the sample types are "samples" and "cpu" */
#define HEAVY_PERCENT 1

struct weighted_thread {
	u64 weight;
	u32 index;
};

void series_limit_init(struct series_limit *limit, size_t max_series)
{
	/* One label set is always available, for the samples that fit no pool. */
	size_t label_set_count = max_series / SERIES_PER_LABEL_SET - 1;

	*limit = (struct series_limit){ .free_counts = {
						[SERIES_POOL_GENERAL] =
							label_set_count - label_set_count / 4 * 2,
						[SERIES_POOL_HEAVY] = label_set_count / 4,
						[SERIES_POOL_COMM_ONLY] = label_set_count / 4,
					} };
}

static void expire_label_sets(struct series_limit *limit, u64 time)
{
	size_t kept_count = 0;

	array_for_each(set, &limit->active) {
		if (set->last_use_time + SERIES_TIMEOUT_NS > time) {
			limit->active.items[kept_count++] = *set;
			continue;
		}
		limit->free_counts[set->pool]++;
		free(set->comm);
		free(set->cgroup);
	}
	limit->active.count = kept_count;
}

void series_limit_deinit(struct series_limit *limit)
{
	expire_label_sets(limit, UINT64_MAX);
	array_deinit(&limit->active);
}

/* Removes the CPU or instance number from a kernel thread's @comm, such as "ksoftirqd/3". */
static u32 strip_instance_suffix(struct profile *profile, u32 comm)
{
	const char *name = profile_get_string(profile, comm);
	size_t length = strcspn(name, "/");

	/* The thread of an interrupt is named after its device, and there is one for each queue. */
	if (!strncmp(name, "irq/", length + 1) && strchr(name, '-')) {
		__cleanup_free char *device_name = xasprintf("irq/%s", strchr(name, '-') + 1);

		return strtab_intern(&profile->strings, device_name);
	}
	if (!length || !name[length] ||
	    (!isdigit((u8)name[length + 1]) && strncmp(name, "kworker/", length + 1) != 0))
		return comm;
	return strtab_intern_n(&profile->strings, name, length);
}

/* Merges the threads of @profile that have the same comm and cgroup. */
static void merge_threads(struct profile *profile)
{
	__cleanup_free struct thread *threads = profile->threads.items;
	size_t thread_count = profile->threads.count;
	__cleanup_free u32 *indexes = XNEWVEC(u32, thread_count);
	struct profile_builder builder __cleanup(builder_deinit);

	memset(&profile->threads, 0, sizeof(profile->threads));
	builder_init(&builder, profile, false);
	for (size_t i = 0; i < thread_count; i++)
		indexes[i] = builder_intern_thread(
			&builder,
			(struct thread){ .comm = threads[i].comm, .cgroup = threads[i].cgroup });
	array_for_each(sample, &profile->samples)
		sample->thread = indexes[sample->thread];
}

static int compare_weights(const void *left, const void *right)
{
	const struct weighted_thread *a = left, *b = right;

	return COMPARE(b->weight, a->weight) ?: COMPARE(a->index, b->index);
}

/* Returns an allocated array of @profile's threads by descending weight. Sets @total_weight. */
static struct weighted_thread *rank_threads(const struct profile *profile, u64 *total_weight)
{
	struct weighted_thread *ranking = XCNEWVEC(struct weighted_thread, profile->threads.count);

	*total_weight = 0;
	array_for_each(sample, &profile->samples) {
		ranking[sample->thread].index = sample->thread;
		ranking[sample->thread].weight += sample->weight;
		*total_weight += sample->weight;
	}
	qsort(ranking, profile->threads.count, sizeof(*ranking), compare_weights);
	return ranking;
}

static int compare_label_sets(const void *left, const void *right)
{
	const struct active_label_set *a = left, *b = right;

	return strcmp(a->comm, b->comm) ?: strcmp(a->cgroup, b->cgroup);
}

/*
 * Marks the label set @key as used, where @set is its active entry or NULL. It is counted in the
 * general pool if that has capacity, and else in @key.pool. Returns false if it fits neither.
 */
static bool use_label_set(struct series_limit *limit, struct active_label_set *set,
			  struct active_label_set key)
{
	if (set && (set->pool == SERIES_POOL_GENERAL || set->pool == key.pool)) {
		set->last_use_time = key.last_use_time;
		return true;
	}
	if (limit->free_counts[SERIES_POOL_GENERAL])
		key.pool = SERIES_POOL_GENERAL;
	/* A label set that is no longer heavy stays unused, and expires. */
	if (!limit->free_counts[key.pool])
		return false;
	limit->free_counts[key.pool]--;
	if (set) {
		limit->free_counts[set->pool]++;
	} else {
		set = array_push(&limit->active);
		*set = (struct active_label_set){ xstrdup(key.comm), xstrdup(key.cgroup) };
	}
	set->pool = key.pool;
	set->last_use_time = key.last_use_time;
	return true;
}

/*
 * Replaces the cgroup of each thread whose label set exceeds the limit. With @comm_only, it checks
 * only the threads whose cgroup was replaced, and replaces their comm. Returns whether it replaced
 * any label.
 */
static bool admit_threads(struct series_limit *limit, struct profile *profile, bool comm_only)
{
	u32 other_label_id = strtab_intern(&profile->strings, SERIES_OTHER_LABEL);
	u64 total_weight;
	__cleanup_free struct weighted_thread *ranking = rank_threads(profile, &total_weight);
	size_t sorted_count = limit->active.count;
	bool has_replaced = false;

	array_sort(&limit->active, compare_label_sets);
	for (size_t i = 0; i < profile->threads.count && ranking[i].weight; i++) {
		struct thread *thread = &profile->threads.items[ranking[i].index];
		bool is_heavy = ranking[i].weight >= total_weight / 100 * HEAVY_PERCENT;
		struct active_label_set *set = NULL, key = {
			(char *)profile_get_string(profile, thread->comm),
			(char *)profile_get_string(profile, thread->cgroup),
			profile->end_time,
			is_heavy ? SERIES_POOL_HEAVY : SERIES_POOL_GENERAL,
		};

		if (comm_only && thread->cgroup != other_label_id)
			continue;
		if (comm_only)
			key.pool = SERIES_POOL_COMM_ONLY;
		if (sorted_count)
			set = bsearch(&key, limit->active.items, sorted_count, sizeof(key),
				      compare_label_sets);
		if (use_label_set(limit, set, key))
			continue;
		*(comm_only ? &thread->comm : &thread->cgroup) = other_label_id;
		has_replaced = true;
	}
	merge_threads(profile);
	return has_replaced;
}

bool series_limit_apply(struct series_limit *limit, struct profile *profile)
{
	expire_label_sets(limit, profile->end_time);
	array_for_each(thread, &profile->threads)
		thread->comm = strip_instance_suffix(profile, thread->comm);
	merge_threads(profile);
	if (!admit_threads(limit, profile, false))
		return false;
	admit_threads(limit, profile, true);
	return true;
}
