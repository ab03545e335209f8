// SPDX-License-Identifier: GPL-2.0-or-later
/* Opens the daemon's directories, and enforces --max-size and --max-age. */
#include "daemon/store.h"

#include "base/clock.h"
#include "base/error.h"

#define PRUNE_INTERVAL_NS (600 * NSEC_PER_SEC)
#define MAX_SPOOL_SIZE (64ULL << 20)

static int open_subdirectory(struct store *store, struct rotating_directory *directory,
			     const char *name, const char *suffix, bool create)
{
	__cleanup_free char *path = xasprintf("%s/%s", store->settings->directory, name);

	return rotating_directory_open(directory, path, suffix, create);
}

int store_open(struct store *store, const struct daemon_settings *settings)
{
	*store = (struct store){ settings };
	if (rotating_directory_open(&store->recordings, settings->directory, ".data", true))
		return -1;
	clock_history_load(&store->clock, store->recordings.fd);
	if (open_subdirectory(store, &store->flights, "flight", ".data",
			      settings->flight_duration) ||
	    open_subdirectory(store, &store->spool, "spool", ".pb.gz", settings->push.url))
		return -1;
	return 0;
}

void store_close(struct store *store)
{
	clock_history_deinit(&store->clock);
	rotating_directory_close(&store->spool);
	rotating_directory_close(&store->flights);
	rotating_directory_close(&store->recordings);
}

/*
 * Deletes expired files, and the oldest files beyond @max_size, and adds the remaining size to
 * @store->size. The newest file is never deleted for its size, because it is being written or was
 * just requested. Returns the number of files deleted.
 */
static size_t prune_directory(struct store *store, const struct rotating_directory *directory,
			      u64 max_size)
{
	rotating_files files = rotating_directory_list(directory);
	size_t removed_count = 0;
	u64 size = 0;

	array_for_each(file, &files)
		size += file->size;
	array_for_each(file, &files) {
		bool is_newest = file == &files.items[files.count - 1];
		bool is_expired = clock_history_is_expired(&store->clock, file->mtime,
							   store->settings->max_age);

		if (is_newest && directory == &store->recordings)
			break;
		if (!is_expired && (size <= max_size || is_newest))
			continue;
		if (rotating_directory_remove(directory, file)) {
			print_notice("%s", error_get_message());
			continue;
		}
		if (is_expired)
			print_notice("deleted %s/%s: it is older than --max-age", directory->path,
				     file->name);
		size -= file->size;
		removed_count++;
	}
	array_deinit(&files);
	store->size += size;
	return removed_count;
}

void store_enforce_retention(struct store *store)
{
	u64 max_size = store->settings->max_size, max_age = store->settings->max_age;
	u64 now = clock_get_ns(CLOCK_MONOTONIC);
	size_t unsent_count;

	clock_history_update(&store->clock, max_age);
	if (now < store->next_prune_time && store->size <= max_size)
		return;
	store->next_prune_time = now + MIN(PRUNE_INTERVAL_NS, max_age / 10);
	/* Refresh first, so that a directory that was renamed is not pruned. */
	if (store_refresh(store))
		return;
	clock_history_save(&store->clock, store->recordings.fd);
	store->size = 0;
	prune_directory(store, &store->flights, max_size / 4);
	unsent_count = prune_directory(store, &store->spool, MIN(max_size / 8, MAX_SPOOL_SIZE));
	if (unsent_count)
		print_notice(
			"the spool exceeded --max-age or its share of --max-size: dropped %zu unsent profiles",
			unsent_count);
	prune_directory(store, &store->recordings, max_size - MIN(store->size, max_size));
	store->peak_size = MAX(store->peak_size, store->size);
}

int store_refresh(struct store *store)
{
	int reopened = rotating_directory_refresh(&store->recordings);

	if (reopened > 0) {
		store->clock.unsaved = true;
		store->size = store->peak_size = 0;
		store_invalidate_size(store);
	}
	if (reopened < 0 || rotating_directory_refresh(&store->flights) < 0 ||
	    rotating_directory_refresh(&store->spool) < 0)
		return -1;
	return 0;
}

void store_free_space(struct store *store)
{
	rotating_files files = rotating_directory_list(&store->recordings);

	store->peak_size = MAX(store->peak_size, store->size);
	if (files.count > 1 && store->size >= store->peak_size / 2 + files.items[0].size &&
	    !rotating_directory_remove(&store->recordings, &files.items[0])) {
		print_notice("deleted %s/%s: the disk is full", store->recordings.path,
			     files.items[0].name);
		store->size -= files.items[0].size;
	}
	array_deinit(&files);
}
