// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Tables and parser for perf's generic hardware, software, cache and raw events, and for nmi-clock
 * and slice.
 */
#include "events/generic.h"

#include <linux/perf_event.h>

#include "events/pmu.h"

#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name
#define CACHE_READ(cache, result) \
	PERF_TYPE_HW_CACHE,       \
		(PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_RESULT_##result << 16)
#define NMI_CLOCK "nmi-clock"

static const struct generic_event {
	const char *name;
	const char *alias;
	u32 type;
	u32 config;
} generic_events[] = {
	{ "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES) },
	{ "instructions", "", HARDWARE(INSTRUCTIONS) },
	{ "cache-references", "", HARDWARE(CACHE_REFERENCES) },
	{ "cache-misses", "", HARDWARE(CACHE_MISSES) },
	{ "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS) },
	{ "branch-misses", "", HARDWARE(BRANCH_MISSES) },
	{ "bus-cycles", "", HARDWARE(BUS_CYCLES) },
	{ "ref-cycles", "", HARDWARE(REF_CPU_CYCLES) },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND) },
	{ "stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND) },
	{ "cpu-clock", "", SOFTWARE(CPU_CLOCK) },
	{ "task-clock", "", SOFTWARE(TASK_CLOCK) },
	{ "page-faults", "faults", SOFTWARE(PAGE_FAULTS) },
	{ "minor-faults", "", SOFTWARE(PAGE_FAULTS_MIN) },
	{ "major-faults", "", SOFTWARE(PAGE_FAULTS_MAJ) },
	{ "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES) },
	{ "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS) },
	{ "alignment-faults", "", SOFTWARE(ALIGNMENT_FAULTS) },
	{ "emulation-faults", "", SOFTWARE(EMULATION_FAULTS) },
	{ "cgroup-switches", "", SOFTWARE(CGROUP_SWITCHES) },
};

/* Indexed by enum perf_hw_cache_id. */
static const char *const caches[] = { "L1-dcache", "L1-icache", "LLC", "dTLB",
				      "iTLB",	   "branch",	"node" };
/* Indexed by enum perf_hw_cache_op_id and enum perf_hw_cache_op_result_id. */
static const char *const accesses[][2] = {
	{ "loads", "load-misses" },
	{ "stores", "store-misses" },
	{ "prefetches", "prefetch-misses" },
};

#define NR_CACHE_EVENTS (ARRAY_SIZE(caches) * ARRAY_SIZE(accesses) * 2)

/*
 * The sysfs aliases of generic events on Arm's PMUv3 and Apple's PMU, in order of preference. These
 * PMUs do not set PERF_PMU_CAP_EXTENDED_HW_TYPE in Linux 6.1, so a generic event cannot select one.
 */
static const struct arm_event {
	u32 type;
	u32 config;
	const char *aliases[3];
} arm_events[] = {
	{ HARDWARE(CPU_CYCLES), { "cpu_cycles", "cycles" } },
	{ HARDWARE(INSTRUCTIONS), { "inst_retired", "instructions" } },
	{ HARDWARE(CACHE_REFERENCES), { "l1d_cache" } },
	{ HARDWARE(CACHE_MISSES), { "l1d_cache_refill" } },
	{ HARDWARE(BRANCH_INSTRUCTIONS), { "br_retired", "pc_write_retired" } },
	{ HARDWARE(BRANCH_MISSES), { "br_mis_pred" } },
	{ HARDWARE(BUS_CYCLES), { "bus_cycles" } },
	{ HARDWARE(STALLED_CYCLES_FRONTEND), { "stall_frontend" } },
	{ HARDWARE(STALLED_CYCLES_BACKEND), { "stall_backend" } },
	{ CACHE_READ(L1D, ACCESS), { "l1d_cache" } },
	{ CACHE_READ(L1D, MISS), { "l1d_cache_refill" } },
	{ CACHE_READ(L1I, ACCESS), { "l1i_cache" } },
	{ CACHE_READ(L1I, MISS), { "l1i_cache_refill" } },
	{ CACHE_READ(LL, ACCESS), { "ll_cache_rd" } },
	{ CACHE_READ(LL, MISS), { "ll_cache_miss_rd" } },
	{ CACHE_READ(DTLB, ACCESS), { "l1d_tlb" } },
	{ CACHE_READ(DTLB, MISS), { "l1d_tlb_refill" } },
	{ CACHE_READ(ITLB, ACCESS), { "l1i_tlb" } },
	{ CACHE_READ(ITLB, MISS), { "l1i_tlb_refill" } },
	{ CACHE_READ(BPU, ACCESS), { "br_pred" } },
	{ CACHE_READ(BPU, MISS), { "br_mis_pred" } },
};

/* Returns the NULL-terminated aliases of the generic event @type and @config. */
static const char *const *get_arm_aliases(u32 type, u64 config)
{
	static const char *const no_aliases[] = { NULL };

	for (size_t i = 0; i < ARRAY_SIZE(arm_events); i++)
		if (arm_events[i].type == type && arm_events[i].config == config)
			return arm_events[i].aliases;
	return no_aliases;
}

/* Returns the allocated name of the cache event at @index, and sets @config to its encoding. */
static char *get_cache_event(size_t index, u64 *config)
{
	size_t cache = index / 2 / ARRAY_SIZE(accesses), access = index / 2 % ARRAY_SIZE(accesses);

	*config = cache | access << 8 | index % 2 << 16;
	return xasprintf("%s-%s", caches[cache], accesses[access][index % 2]);
}

static int add_counter(struct event_list *list, const char *name, u32 type, u64 config)
{
	struct event_spec *spec = event_list_add(list, name, KFLAME_SOURCE_COUNTER);

	if (!spec)
		return -1;
	if (type == PERF_TYPE_SOFTWARE && config <= PERF_COUNT_SW_TASK_CLOCK) {
		spec->source = KFLAME_SOURCE_TIMER;
		spec->is_clock = true;
	}
	if (type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE) {
		spec->is_generic = true;
		spec->generic_type = type;
		spec->generic_config = config;
		if (pmu_add_generic_counters(spec, event_list_get_sysfs(list),
					     get_arm_aliases(type, config)))
			return -1;
	}
	if (!spec->nr_counters)
		spec->counters[spec->nr_counters++] =
			(struct kflame_counter){ .type = type, .config = { config } };
	return 0;
}

static bool is_raw_event(const char *name)
{
	size_t digit_count = strspn(name + 1, "0123456789abcdefABCDEF");

	return name[0] == 'r' && digit_count && digit_count <= 16 && !name[1 + digit_count];
}

static int add_slice_event(struct event_list *list, const char *name)
{
	struct event_spec *spec = event_list_add(list, name, KFLAME_SOURCE_SCHED_SLICE);

	if (!spec)
		return -1;
	spec->is_duration = true;
	spec->format =
		xasprintf("name: " SLICE_EVENT "\nID: %d\nformat:\n"
			  "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
			  "\tfield:unsigned short state;\toffset:2;\tsize:2;\tsigned:0;\n"
			  "\tfield:u64 delay;\toffset:8;\tsize:8;\tsigned:0;\n\n"
			  "print fmt: \"delay=%%llu state=%%u\", REC->delay, REC->state\n",
			  KFLAME_SLICE_TYPE);
	return 0;
}

int generic_parse(struct event_list *list, const char *name)
{
	if (!strcmp(name, SLICE_EVENT))
		return add_slice_event(list, name);
	if (!strcmp(name, NMI_CLOCK)) {
		struct event_spec *spec = event_list_add(list, name, KFLAME_SOURCE_NMI);

		if (spec)
			spec->is_clock = true;
		return spec ? 0 : -1;
	}
	if (!*name)
		return 1;
	for (const struct generic_event *event = generic_events;
	     event < generic_events + ARRAY_SIZE(generic_events); event++)
		if (!strcmp(name, event->name) || !strcmp(name, event->alias))
			return add_counter(list, name, event->type, event->config);
	for (size_t i = 0; i < NR_CACHE_EVENTS; i++) {
		u64 config;
		__cleanup_free char *cache_name = get_cache_event(i, &config);

		if (!strcasecmp(name, cache_name))
			return add_counter(list, name, PERF_TYPE_HW_CACHE, config);
	}
	return is_raw_event(name) ?
		       add_counter(list, name, PERF_TYPE_RAW, strtoull(name + 1, NULL, 16)) :
		       1;
}

void generic_list(catalog_visit_fn *visit, void *context)
{
	for (const struct generic_event *event = generic_events;
	     event < generic_events + ARRAY_SIZE(generic_events); event++)
		visit(context, &(struct catalog_entry){
				       event->name,
				       event->type == PERF_TYPE_HARDWARE ? "hardware" : "software",
				       event->alias });
	visit(context, &(struct catalog_entry){ NMI_CLOCK, "software", "" });
	for (size_t i = 0; i < NR_CACHE_EVENTS; i++) {
		u64 config;
		__cleanup_free char *name = get_cache_event(i, &config);

		visit(context, &(struct catalog_entry){ name, "cache", "" });
	}
}
