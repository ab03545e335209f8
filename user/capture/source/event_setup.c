// SPDX-License-Identifier: GPL-2.0-or-later
/* Chooses each event's period or frequency, and adds the event through its source. */
#include "capture/source/event_setup.h"

#include "capture/device/session_setup.h"
#include "events/sysfs.h"
#include "events/trace_events.h"

/* Returns an event with the unit, period and frequency that @spec has under @settings. */
static struct event make_event(const struct capture_settings *settings,
			       const struct event_spec *spec)
{
	struct event event = { .unit = spec->is_clock || spec->is_duration ? UNIT_NANOSECONDS :
									     UNIT_EVENTS };

	if (spec->is_duration)
		return event;
	if (spec->is_byte_sampled)
		return (struct event){ .unit = UNIT_BYTES,
				       .period = settings->period ?: DEFAULT_BYTE_PERIOD };
	if (spec->period || spec->frequency) {
		event.period = spec->period;
		event.frequency = spec->frequency;
	} else if (spec->samples_every_hit) {
		/* -F does not apply: by default, every occurrence is recorded. */
		event.period = settings->period ?: 1;
	} else if (settings->period) {
		event.period = settings->period;
	} else {
		event.frequency = settings->frequency;
	}
	if (spec->is_clock && event.frequency)
		event.period = NSEC_PER_SEC / event.frequency;
	return event;
}

/* Records the kind and the delivery path of @spec, which becomes the next event. */
static void classify_event(struct source_context *context, const struct event_spec *spec)
{
	bool is_counter = spec->source == KFLAME_SOURCE_COUNTER;

	if (spec->is_clock || (is_counter && !spec->samples_every_hit))
		context->periodic_events |= 1ULL << context->profile->events.count;
	if (is_counter && spec->samples_every_hit)
		context->delivery_paths |= DELIVERY_TRACEPOINT;
	if (spec->source == KFLAME_SOURCE_UPROBE)
		context->delivery_paths |= DELIVERY_UPROBE;
}

/* Returns the rate in Hz above which the kernel stops a counter until the next tick. */
static u64 read_rate_limit(void)
{
	__cleanup_free char *text = sysfs_read("/proc/sys/kernel/perf_event_max_sample_rate");

	return text ? strtoull(text, NULL, 10) : UINT64_MAX;
}

/*
 * Adds a periodic counter, and lowers the frequency of @event to half the kernel's limit. The
 * kernel enforces that limit for each tick, so a rate close to it would stop the counter too.
 */
static int add_counter(struct source_context *context, const struct event_spec *spec,
		       struct event *event)
{
	u64 sysctl_hz = read_rate_limit(), requested_hz = event->frequency;
	__cleanup_free char *text = NULL;

	event->frequency = MIN(requested_hz, MAX(sysctl_hz / 2, 1));
	if (session_add_event(context->client, spec, event->period ?: event->frequency,
			      event->period ? 0 : KFLAME_FREQUENCY))
		return -1;
	context->rate_limit = sysctl_hz;
	if (event->frequency == requested_hz)
		return 0;
	text = xasprintf(
		"%s is sampled at %llu Hz instead of %llu Hz, which exceeds half of " RATE_LIMIT_NAME,
		spec->name, (u64)event->frequency, requested_hz);
	context->warn(context->warn_context, text);
	return 0;
}

/* Adds @spec to the module at the rate of @event. @ops may be NULL. Returns 0 or -1. */
static int add_to_module(struct source_context *context, const struct capture_source_ops *ops,
			 const struct event_spec *spec, struct event *event)
{
	if (ops && ops->add_event)
		return ops->add_event(context, spec, event->period);
	if (spec->source == KFLAME_SOURCE_COUNTER && !spec->samples_every_hit)
		return add_counter(context, spec, event);
	if (event->frequency && !event->period)
		return session_add_event(context->client, spec, event->frequency, KFLAME_FREQUENCY);
	return session_add_event(context->client, spec, event->period ?: 1, 0);
}

int event_setup_add_event(struct source_context *context, const struct event_spec *spec)
{
	const struct capture_source_ops *ops = source_find_event_ops(spec);
	struct event event = make_event(context->settings, spec);
	struct strtab *strings = &context->profile->strings;

	if (context->settings->max_overhead && !spec->is_clock)
		return fail("--max-overhead requires a clock event; '%s' is not one", spec->name);
	if (ops && ops->check_event && ops->check_event(context, spec))
		return -1;
	if (add_to_module(context, ops, spec, &event))
		return fail("cannot sample %s: %s", spec->name, error_get_message());
	classify_event(context, spec);
	event.name = strtab_intern(strings, spec->name);
	event.format = strtab_intern(strings, spec->format ?: "");
	*array_push(&context->profile->events) = event;
	return 0;
}

static int add_event_list(struct source_context *context, const struct event_list *events)
{
	array_for_each(spec, &events->specs) {
		if (event_setup_add_event(context, spec))
			return -1;
	}
	return 0;
}

static int add_event_by_name(struct source_context *context, const char *name)
{
	struct event_list events __cleanup(event_list_deinit) = {};

	return event_list_parse(&events, name) ?: add_event_list(context, &events);
}

int event_setup_add_requested(struct source_context *context)
{
	const struct capture_settings *settings = context->settings;

	if (settings->events.specs.count)
		return add_event_list(context, &settings->events);
	if (settings->wall || settings->off_cpu || settings->max_overhead || settings->no_jitter)
		return add_event_by_name(context, "cpu-clock");
	return add_event_by_name(context, "cycles") ? add_event_by_name(context, "cpu-clock") : 0;
}

void event_setup_check_rate_limit(const struct source_context *context)
{
	if (context->rate_limit && read_rate_limit() < context->rate_limit)
		context->warn(context->warn_context,
			      RATE_LIMIT_NAME " decreased during the recording; the kernel "
					      "lowers it when PMU interrupts are slow");
}
