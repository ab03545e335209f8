// SPDX-License-Identifier: GPL-2.0-or-later
/* Accumulates unattributed block I/O by disk and operation, and formats the notice. */
#include "capture/source/block_stats.h"

#include "base/number_format.h"
#include "base/text.h"
#include "events/trace_events.h"

#define MAX_LISTED_ENTRIES 6

void block_stats_add(struct block_stats *stats, const struct kflame_block *fields, u64 bytes)
{
	struct block_stats_entry new_entry = { .op = fields->op, .bytes = bytes };

	if (!*fields->disk) {
		stats->dirty_bytes += bytes;
		return;
	}
	memcpy(new_entry.disk, fields->disk, sizeof(new_entry.disk) - 1);
	array_for_each(entry, &stats->kernel_threads) {
		if (entry->op == new_entry.op && !strcmp(entry->disk, new_entry.disk)) {
			entry->bytes += bytes;
			return;
		}
	}
	*array_push(&stats->kernel_threads) = new_entry;
}

static int compare_entries(const void *left, const void *right)
{
	const struct block_stats_entry *a = left, *b = right;

	return COMPARE(b->bytes, a->bytes) ?: strcmp(a->disk, b->disk) ?: COMPARE(a->op, b->op);
}

char *block_stats_describe(struct block_stats *stats)
{
	size_t count = stats->kernel_threads.count;
	char *text = NULL;

	if (!count && !stats->dirty_bytes)
		return NULL;
	text_append(&text, "not attributed to the target: ");
	if (stats->dirty_bytes)
		text_append(&text, "%s of buffered writes deferred to kernel writeback%s",
			    format_bytes(stats->dirty_bytes).text, count ? ", and " : "");
	array_sort(&stats->kernel_threads, compare_entries);
	for (size_t i = 0; i < MIN(count, MAX_LISTED_ENTRIES); i++) {
		const struct block_stats_entry *entry = &stats->kernel_threads.items[i];

		text_append(&text, "%s%s %s %s", i ? ", " : "the I/O of kernel threads (",
			    entry->disk, get_block_op_name(entry->op),
			    format_bytes(entry->bytes).text);
	}
	if (count > MAX_LISTED_ENTRIES)
		text_append(&text, ", and %zu more", count - MAX_LISTED_ENTRIES);
	text_append(&text, "%s. Use -a to record kernel threads", count ? ")" : "");
	return text;
}
