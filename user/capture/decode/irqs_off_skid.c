// SPDX-License-Identifier: GPL-2.0-or-later
/* Measures the share of timer samples at instructions that re-enable interrupts. */
#include "capture/decode/irqs_off_skid.h"

#include "base/number_format.h"
#include "capture/device/kernel_symbols.h"

#define MIN_SAMPLES 100
#define MIN_FRAME_PERCENT 1 /* share of all samples from which a frame is examined */
#define MIN_SKID_PERCENT 10 /* share of all samples from which skid is reported */

static bool has_only_timer_events(const struct profile *profile)
{
	array_for_each(event, &profile->events) {
		if (event->unit != UNIT_NANOSECONDS ||
		    !strstr(profile_get_string(profile, event->name), "-clock") ||
		    strstr(profile_get_string(profile, event->name), "nmi-"))
			return false;
	}
	return true;
}

static bool is_after_irq_enable(const struct frame_resolver *resolver, u32 frame)
{
	struct kernel_symbol symbol;

	if (!(resolver->raw_frames.items[frame] & KFLAME_FRAME_KERNEL))
		return false;
	kernel_symbols_query(resolver->binaries->client, &resolver->raw_frames.items[frame], 1,
			     &symbol);
	return symbol.enables_irqs;
}

char *irqs_off_skid_describe(const struct frame_resolver *resolver,
			     const struct sample_counts *sample_counts)
{
	const struct profile *profile = resolver->profile;
	const u64 *by_frame = sample_counts->by_frame.items;
	u64 total = 0, skid_count = 0, max_count = 0;
	const char *top_function = "";

	array_for_each(count, &sample_counts->by_frame)
		total += *count;
	if (total < MIN_SAMPLES || !has_only_timer_events(profile))
		return NULL;
	for (u32 frame = 0; frame < sample_counts->by_frame.count; frame++) {
		const char *name = profile_get_string(profile, profile->frames.items[frame].name);

		/* An idle CPU enables interrupts and waits for one, which is not skid. */
		if (get_percent(by_frame[frame], total) < MIN_FRAME_PERCENT ||
		    strstr(name, "halt") || strstr(name, "idle") ||
		    !is_after_irq_enable(resolver, frame))
			continue;
		skid_count += by_frame[frame];
		top_function = by_frame[frame] > max_count ? name : top_function;
		max_count = MAX(max_count, by_frame[frame]);
	}
	if (get_percent(skid_count, total) < MIN_SKID_PERCENT)
		return NULL;
	return xasprintf(
		"%.0f%% of samples are where interrupts are re-enabled, mostly in %s: "
		"on x86, use -e cycles, or -e nmi-clock without a PMU, to sample code that "
		"runs with interrupts disabled",
		get_percent(skid_count, total), *top_function ? top_function : UNKNOWN_NAME);
}
