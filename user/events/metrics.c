// SPDX-License-Identifier: GPL-2.0-or-later
/* Computation of the derived metrics that kflame stat prints. */
#include "events/metrics.h"

#include <linux/perf_event.h>

#define HW(name) EVENT_KEY(PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name)
#define EVENT_KEY(type, config) ((u64)(type) << 32 | (u32)(config))
#define CACHE_MISS (PERF_COUNT_HW_CACHE_RESULT_MISS << 16)
#define MODE_FLAGS (KFLAME_SKIP_USER | KFLAME_SKIP_KERNEL)

static const struct ratio {
	u64 numerator;
	u64 denominator;
	double factor;
	const char *unit;
} ratios[] = {
	{ HW(INSTRUCTIONS), HW(CPU_CYCLES), 1, "insn per cycle" },
	{ HW(BRANCH_MISSES), HW(BRANCH_INSTRUCTIONS), 100, "% of all branches" },
	{ HW(CACHE_MISSES), HW(CACHE_REFERENCES), 100, "% of all cache refs" },
	{ HW(STALLED_CYCLES_FRONTEND), HW(CPU_CYCLES), 100, "% frontend cycles idle" },
	{ HW(STALLED_CYCLES_BACKEND), HW(CPU_CYCLES), 100, "% backend cycles idle" },
};

/* Returns a key from the type and config of @spec. It is independent of the core type. */
static u64 get_event_key(const struct event_spec *spec)
{
	if (spec->is_generic)
		return EVENT_KEY(spec->generic_type, spec->generic_config);
	return EVENT_KEY(spec->counters[0].type, spec->counters[0].config[0]);
}

/* Returns the count of an event with @key and the same :u and :k modes as @reference, or 0. */
static double find_count(const struct event_list *events, const struct scaled_count *counts,
			 u64 key, const struct event_spec *reference)
{
	for (size_t i = 0; i < events->specs.count; i++) {
		const struct event_spec *spec = &events->specs.items[i];

		if (get_event_key(spec) == key &&
		    !((spec->flags ^ reference->flags) & MODE_FLAGS) &&
		    scaled_count_is_known(&counts[i]))
			return counts[i].value;
	}
	return 0;
}

static double get_cpu_time(const struct event_list *events, const struct scaled_count *counts)
{
	for (size_t i = 0; i < events->specs.count; i++)
		if (events->specs.items[i].is_clock && scaled_count_is_known(&counts[i]))
			return counts[i].value;
	return 0;
}

static struct metric make_rate_metric(double per_second)
{
	static const char *const units[] = { "/sec", "K/sec", "M/sec", "G/sec" };
	size_t unit = 0;

	for (; per_second >= 1000 && unit < ARRAY_SIZE(units) - 1; unit++)
		per_second /= 1000;
	return (struct metric){ per_second, units[unit], 3 };
}

struct metric metric_compute(const struct event_list *events, const struct scaled_count *counts,
			     size_t event_index, double elapsed_ns)
{
	const struct event_spec *spec = &events->specs.items[event_index];
	double value = counts[event_index].value, cpu_time_ns = get_cpu_time(events, counts),
	       divisor;
	u64 key = get_event_key(spec);

	if (!scaled_count_is_known(&counts[event_index]) || spec->unit)
		return (struct metric){};
	if (spec->is_clock)
		return (struct metric){ value / elapsed_ns, "CPUs utilized", 3 };
	for (const struct ratio *ratio = ratios; ratio < ratios + ARRAY_SIZE(ratios); ratio++) {
		divisor = key == ratio->numerator ?
				  find_count(events, counts, ratio->denominator, spec) :
				  0;
		if (divisor > 0)
			return (struct metric){ ratio->factor * value / divisor, ratio->unit, 2 };
	}
	if (key >> 32 == PERF_TYPE_HW_CACHE && key & CACHE_MISS) {
		divisor = find_count(events, counts, key & ~(u64)CACHE_MISS, spec);
		if (divisor > 0)
			return (struct metric){ 100 * value / divisor, "% of all accesses", 2 };
	}
	if (cpu_time_ns <= 0)
		return (struct metric){};
	if (key == HW(CPU_CYCLES))
		return (struct metric){ value / cpu_time_ns, "GHz", 3 };
	return make_rate_metric(value / cpu_time_ns * NSEC_PER_SEC);
}
