// SPDX-License-Identifier: GPL-2.0-or-later
/* Derives the cause of lost samples from the module's per-event counters. */
#include "capture/device/loss_cause.h"

#include "base/text.h"
#include "profile/quality.h"

#define LIVE_BLOCKS_CAUSE "the table of live blocks was full; raise -c"

static const char *const skip_causes[KFLAME_NR_SOURCES] = {
	[KFLAME_SOURCE_KPROBE] = "the kernel skipped hits inside another kprobe's handler",
	[KFLAME_SOURCE_SYSCALLS] = "the table of system calls in progress was full",
	[KFLAME_SOURCE_LOCKS] = "the table of lock waits in progress was full",
	[KFLAME_SOURCE_BLOCK] = "the table of requests in progress was full",
	[KFLAME_SOURCE_SLAB] = LIVE_BLOCKS_CAUSE,
	[KFLAME_SOURCE_PAGES] = LIVE_BLOCKS_CAUSE,
	[KFLAME_SOURCE_MALLOC] = LIVE_BLOCKS_CAUSE,
};

void loss_cause_record(struct profile *profile, const struct event_list *events,
		       const struct rings *rings)
{
	__cleanup_free char *text = NULL;
	bool ring_was_full = false;

	for (size_t i = 0; i < MIN(profile->events.count, KFLAME_MAX_EVENTS); i++) {
		struct kflame_event_stats stats = rings_get_event_stats(rings, i);
		const char *cause =
			i < events->specs.count ? skip_causes[events->specs.items[i].source] : NULL;

		ring_was_full |= stats.nr_lost > stats.nr_skipped;
		if (stats.nr_skipped && cause && !(text && strstr(text, cause)))
			text_append(&text, "%s%s", text ? ", and " : "", cause);
	}
	if (!text)
		return;
	if (ring_was_full)
		text_append(&text, ". For some, " DEFAULT_LOSS_CAUSE);
	profile_set_metadata(profile, METADATA_LOSS_CAUSE, text);
}
