// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Tests event parsing, derived metrics, top-down analysis and the selection of housekeeping CPUs,
 * on machines that are described by a mock sysfs tree.
 */
#include <ftw.h>
#include <linux/perf_event.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

#include "daemon/housekeeping_cpus.h"
#include "events/metrics.h"
#include "events/topdown.h"
#include "views/events/stat.h"

#undef fail
#include <cmocka.h>

#define PMU_DIRECTORY "bus/event_source/devices/"

struct machine {
	char sysfs_root[32]; /* temporary directory that replaces /sys */
	struct event_list events;
};

static int set_up_machine(void **state)
{
	struct machine *machine = XCNEW(struct machine);

	strcpy(machine->sysfs_root, "/tmp/kflame-sysfs-XXXXXX");
	machine->events.sysfs = mkdtemp(machine->sysfs_root);
	*state = machine;
	return !machine->events.sysfs;
}

static int remove_entry(const char *path, const struct stat *status, int type_flag, struct FTW *ftw)
{
	return remove(path);
}

static int tear_down_machine(void **state)
{
	__cleanup_free struct machine *machine = *state;

	event_list_deinit(&machine->events);
	return nftw(machine->sysfs_root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* Writes the line @text to the mock sysfs file @name, and creates its parent directories. */
static void write_sysfs_file(struct machine *machine, const char *name, const char *text)
{
	__cleanup_free char *path = xasprintf("%s/%s", machine->sysfs_root, name);
	FILE *file;

	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0700);
	}
	file = fopen(path, "w");
	assert_non_null(file);
	fprintf(file, "%s\n", text);
	fclose(file);
}

/* Adds the core PMU "cpu", of type 4, whose "event" term has the format @event_bits. */
static void add_core_pmu(struct machine *machine, const char *event_bits)
{
	write_sysfs_file(machine, PMU_DIRECTORY "cpu/type", "4");
	write_sysfs_file(machine, PMU_DIRECTORY "cpu/format/event", event_bits);
	write_sysfs_file(machine, PMU_DIRECTORY "cpu/format/umask", "config:8-15");
	write_sysfs_file(machine, PMU_DIRECTORY "cpu/format/inv", "config:23");
	write_sysfs_file(machine, PMU_DIRECTORY "cpu/format/ldlat", "config1:0-15");
}

/* Appends the events in @text to the machine's list, and returns the first of them. */
static const struct event_spec *parse_events(struct machine *machine, const char *text)
{
	size_t first_index = machine->events.specs.count;

	if (event_list_parse(&machine->events, text))
		fail_msg("failed to parse '%s': %s", text, error_get_message());
	return &machine->events.specs.items[first_index];
}

static void assert_counter(const struct kflame_counter *counter, u32 type, u64 config)
{
	assert_int_equal(counter->type, type);
	assert_int_equal(counter->config[0], config);
}

static void test_generic_event_names_are_encoded(void **state)
{
	const struct event_spec *spec =
		parse_events(*state, "cycles:upp,LLC-load-misses,dTLB-stores:k,r1a8,cs,task-clock");

	assert_counter(spec[0].counters, PERF_TYPE_HARDWARE, 0);
	assert_string_equal(spec[0].name, "cycles:upp");
	assert_int_equal(spec[0].flags, KFLAME_SKIP_KERNEL);
	assert_int_equal(spec[0].counters[0].precise, 2);
	assert_counter(spec[1].counters, PERF_TYPE_HW_CACHE, 0x10002);
	assert_counter(spec[2].counters, PERF_TYPE_HW_CACHE, 0x103);
	assert_int_equal(spec[2].flags, KFLAME_SKIP_USER);
	assert_counter(spec[3].counters, PERF_TYPE_RAW, 0x1a8);
	assert_counter(spec[4].counters, PERF_TYPE_SOFTWARE, 3);
	assert_int_equal(spec[5].source, KFLAME_SOURCE_TIMER);
}

static void test_pmu_terms_and_aliases_are_encoded(void **state)
{
	const struct event_spec *spec;

	add_core_pmu(*state, "config:0-7,32-35");
	write_sysfs_file(*state, PMU_DIRECTORY "cpu/events/mem-loads",
			 "event=0xcd,umask=0x1,ldlat=3");
	spec = parse_events(*state,
			    "cpu/event=0xD1,umask=0x20,name=X/,cpu/event=0x1a0,inv,period=7/u,"
			    "mem-loads,cpu/mem-loads,ldlat=30/");
	assert_counter(spec[0].counters, 4, 0x20d1);
	assert_string_equal(spec[0].name, "X");
	assert_string_equal(event_spec_get_text(&spec[0]), "cpu/event=0xD1,umask=0x20,name=X/");
	assert_string_equal(event_spec_get_text(&spec[1]), "cpu/event=0x1a0,inv,period=7/u");
	assert_counter(spec[1].counters, 4, 0x1008000a0);
	assert_int_equal(spec[1].period, 7);
	assert_int_equal(spec[1].flags, KFLAME_SKIP_KERNEL);
	assert_counter(spec[2].counters, 4, 0x1cd);
	assert_int_equal(spec[2].counters[0].config[1], 3);
	assert_int_equal(spec[3].counters[0].config[1], 30);
}

static void test_term_values_fill_their_format_bits(void **state)
{
	struct machine *machine = *state;
	unsigned int rng = 3;

	add_core_pmu(machine, "config:0-7,32-35");
	for (int i = 0; i < 200; i++) {
		u64 event = rand_r(&rng) % 4096, umask = rand_r(&rng) % 256;
		__cleanup_free char *text = xasprintf("cpu/umask=%llu,event=%#llx/", umask, event);

		assert_counter(parse_events(machine, text)->counters, 4,
			       event % 256 | umask << 8 | event / 256 << 32);
		event_list_deinit(&machine->events);
	}
}

static void test_each_core_type_gets_a_counter(void **state)
{
	const struct event_spec *spec;

	write_sysfs_file(*state, PMU_DIRECTORY "cpu_atom/type", "10");
	write_sysfs_file(*state, PMU_DIRECTORY "cpu_atom/cpus", "8-15");
	write_sysfs_file(*state, PMU_DIRECTORY "cpu_core/type", "4");
	write_sysfs_file(*state, PMU_DIRECTORY "cpu_core/cpus", "0-7");
	write_sysfs_file(*state, PMU_DIRECTORY "cpu_core/format/event", "config:0-7");
	write_sysfs_file(*state, PMU_DIRECTORY "cpu_core/events/instructions", "event=0xc0");
	spec = parse_events(*state, "instructions,faults");
	assert_int_equal(spec[0].nr_counters, 2);
	assert_counter(&spec[0].counters[0], PERF_TYPE_HARDWARE, 10ULL << 32 | 1);
	assert_counter(&spec[0].counters[1], PERF_TYPE_HARDWARE, 4ULL << 32 | 1);
	assert_int_equal(spec[1].nr_counters, 1);
}

/* Adds a Cortex-A53 of PMU type 8 and a Cortex-A72 of type 9, with some of their aliases. */
static void add_arm_pmus(struct machine *machine)
{
	static const char *const files[][3] = {
		{ "type", "8", "9" },
		{ "cpus", "0-3", "4-5" },
		{ "format/event", "config:0-15", "config:0-15" },
		{ "events/cpu_cycles", "event=0x0011", "event=0x0011" },
		{ "events/inst_retired", "event=0x0008", "event=0x0008" },
		{ "events/l1d_cache", "event=0x0004", "event=0x0004" },
		{ "events/l1d_cache_refill", "event=0x0003", "event=0x0003" },
		{ "events/br_mis_pred", "event=0x0010", "event=0x0010" },
		{ "events/pc_write_retired", "event=0x000c", NULL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		__cleanup_free char *a53_path =
			xasprintf(PMU_DIRECTORY "armv8_cortex_a53/%s", files[i][0]);
		__cleanup_free char *a72_path =
			xasprintf(PMU_DIRECTORY "armv8_cortex_a72/%s", files[i][0]);

		write_sysfs_file(machine, a53_path, files[i][1]);
		if (files[i][2])
			write_sysfs_file(machine, a72_path, files[i][2]);
	}
}

static void test_heterogeneous_arm_pmus_use_their_aliases(void **state)
{
	static const u64 expected_configs[] = { 0x11, 0x08, 0x10, 0x04, 0x03 };
	const struct event_spec *spec;

	add_arm_pmus(*state);
	spec = parse_events(*state, "cycles,instructions:u,branch-misses,L1-dcache-loads,"
				    "L1-dcache-load-misses");
	for (size_t i = 0; i < ARRAY_SIZE(expected_configs); i++) {
		assert_int_equal(spec[i].nr_counters, 2);
		assert_counter(&spec[i].counters[0], 8, expected_configs[i]);
		assert_counter(&spec[i].counters[1], 9, expected_configs[i]);
	}
	assert_string_equal(spec[1].name, "instructions:u");
	assert_int_equal(spec[1].flags, KFLAME_SKIP_KERNEL);
}

static void test_arm_pmu_without_the_alias_gets_the_generic_event(void **state)
{
	const struct event_spec *spec;

	add_arm_pmus(*state);
	spec = parse_events(*state, "branches,L1-dcache-stores");
	assert_counter(&spec[0].counters[0], 8, 0x0c);
	assert_counter(&spec[0].counters[1], PERF_TYPE_HARDWARE, 9ULL << 32 | 4);
	assert_counter(&spec[1].counters[0], PERF_TYPE_HW_CACHE, 8ULL << 32 | 0x100);

	write_sysfs_file(*state, PMU_DIRECTORY "armv8_cortex_a53/events/br_retired",
			 "event=0x0021");
	assert_counter(parse_events(*state, "branches")->counters, 8, 0x21);
}

static void test_single_arm_pmu_gets_the_generic_event(void **state)
{
	const struct event_spec *spec;

	write_sysfs_file(*state, PMU_DIRECTORY "armv8_pmuv3_0/type", "8");
	write_sysfs_file(*state, PMU_DIRECTORY "armv8_pmuv3_0/cpus", "0-3");
	write_sysfs_file(*state, PMU_DIRECTORY "armv8_pmuv3_0/format/event", "config:0-15");
	write_sysfs_file(*state, PMU_DIRECTORY "armv8_pmuv3_0/events/inst_retired", "event=0x0008");
	spec = parse_events(*state, "instructions");
	assert_int_equal(spec->nr_counters, 1);
	assert_counter(spec->counters, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS);
}

static void test_uncore_event_has_scale_unit_and_cpumask(void **state)
{
	const struct event_spec *spec;

	write_sysfs_file(*state, PMU_DIRECTORY "power/type", "9");
	write_sysfs_file(*state, PMU_DIRECTORY "power/cpumask", "0,18");
	write_sysfs_file(*state, PMU_DIRECTORY "power/format/event", "config:0-7");
	write_sysfs_file(*state, PMU_DIRECTORY "power/events/energy-pkg", "event=0x02");
	write_sysfs_file(*state, PMU_DIRECTORY "power/events/energy-pkg.scale", "0.25");
	write_sysfs_file(*state, PMU_DIRECTORY "power/events/energy-pkg.unit", "Joules");
	spec = parse_events(*state, "power/energy-pkg/");
	assert_counter(spec->counters, 9, 2);
	assert_true(spec->scale == 0.25 && spec->cpus.ids.count == 2 &&
		    id_list_contains(&spec->cpus, 18));
	assert_string_equal(spec->unit, "Joules");
}

static void test_vendor_event_name_is_encoded_by_libpfm(void **state)
{
	setenv("LIBPFM_FORCE_PMU", "skl", 1);
#ifndef __x86_64__
	skip();
#endif
	assert_int_equal(parse_events(*state, "MEM_LOAD_RETIRED.L3_MISS")->counters[0].config[0] &
				 0xffff,
			 0x20d1);
}

static void test_invalid_events_have_specific_errors(void **state)
{
	static const char *const cases[][2] = {
		{ "cpu/event=256/", "only 8 bits" },
		{ "cpu/evnt=1/", "no term or event 'evnt'" },
		{ "cpu/event=x/", "not a valid number" },
		{ "cpu/event=1", "not of the form" },
		{ "gpu/event=1/", "no PMU 'gpu'" },
		{ "{cycles,branches}", "cannot be grouped" },
		{ "cycles:pppp", "maximum is :ppp" },
		{ "cpu-clock:p", "only hardware" },
		{ "cycles,", "name must be 1 to" },
		{ "cycels", "no event 'cycels'" },
		{ "kprobe:", "name of a function" },
		{ "uprobe:/none", "of the form" },
	};
	struct machine *machine = *state;

	add_core_pmu(machine, "config:0-7");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(event_list_parse(&machine->events, cases[i][0]), -1);
		if (!strstr(error_get_message(), cases[i][1]))
			fail_msg("unexpected error for '%s': %s", cases[i][0], error_get_message());
	}
}

static void fill_counts(struct scaled_count *counts, const double *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		counts[i] = (struct scaled_count){ true, values[i], 1, 1 };
}

static void test_metrics_are_derived_from_counts(void **state)
{
	static const double values[] = { 2e9, 6e9, 9e9, 1e9, 5e7, 4e6, 1e6, 3e3, 1e9 };
	static const struct metric expected[] = {
		{ 0.5, "CPUs utilized" },
		{ 3, "GHz" },
		{ 1.5, "insn per cycle" },
		{ 500, "M/sec" },
		{ 5, "% of all branches" },
		{ 2, "M/sec" },
		{ 25, "% of all accesses" },
		{ 1.5, "K/sec" },
		{ 500, "M/sec" },
	};
	struct machine *machine = *state;
	struct scaled_count counts[ARRAY_SIZE(values)];

	parse_events(machine, "task-clock,cycles,instructions,branches,branch-misses,LLC-loads,"
			      "LLC-load-misses,faults,instructions:u");
	fill_counts(counts, values, ARRAY_SIZE(values));
	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		struct metric metric = metric_compute(&machine->events, counts, i, 4e9);

		assert_string_equal(metric.unit, expected[i].unit);
		assert_float_equal(metric.value, expected[i].value, 1e-6);
	}
}

static void test_metrics_are_derived_on_heterogeneous_arm_pmus(void **state)
{
	add_arm_pmus(*state);
	test_metrics_are_derived_from_counts(state);
}

static void test_multiplexed_counts_are_scaled(void **state)
{
	struct machine *machine = *state;
	struct stat_view view = { .events = &machine->events, .separator = "," };
	struct scaled_count counts[3] = {};
	__cleanup_free char *text = NULL;
	size_t size;

	parse_events(machine, "cycles,branches,r1");
	scaled_count_add(&counts[0], &(struct counter_value){ true, 5, 10, 10 },
			 &(struct counter_value){ true, 105, 410, 110 });
	scaled_count_add(&counts[1], &(struct counter_value){},
			 &(struct counter_value){ true, 0, 400, 0 });
	view.out = open_memstream(&text, &size);
	stat_write_block(&view, &(struct stat_block){ counts, .elapsed = 400, .cpu = -1 });
	fclose(view.out);
	assert_string_equal(text, "400,,cycles,100,25.00,,\n<not counted>,,branches,0,0.00,,\n"
				  "<not supported>,,r1,0,100.00,,\n");
}

/* Asserts the @expected top-down shares, given @values as the counts of the method's events. */
static void assert_topdown_shares(struct machine *machine, const double *values,
				  const double *expected)
{
	double shares[NR_TOPDOWN_SHARES];
	struct topdown topdown;
	struct scaled_count counts[7];

	event_list_deinit(&machine->events);
	machine->events = (struct event_list){ .sysfs = machine->sysfs_root };
	assert_int_equal(topdown_init(&topdown, &machine->events, true), 0);
	fill_counts(counts, values, machine->events.specs.count);
	assert_true(topdown_compute(&topdown, &machine->events, counts, shares));
	for (int i = 0; i < NR_TOPDOWN_SHARES; i++)
		assert_float_equal(shares[i], expected[i], 1e-6);
}

/* Adds an event alias to the core PMU for each of the space-separated @names. */
static void add_event_aliases(struct machine *machine, const char *names)
{
	char **aliases = buildargv(names);

	for (char **alias = aliases; *alias; alias++) {
		__cleanup_free char *path = xasprintf(PMU_DIRECTORY "cpu/events/%s", *alias);

		write_sysfs_file(machine, path, "event=1");
	}
	freeargv(aliases);
}

static void test_topdown_uses_slot_events_on_older_intel(void **state)
{
	struct machine *machine = *state;

	add_core_pmu(machine, "config:0-7");
	add_event_aliases(machine, "topdown-total-slots topdown-slots-issued topdown-slots-retired "
				   "topdown-fetch-bubbles topdown-recovery-bubbles");
	write_sysfs_file(machine, PMU_DIRECTORY "cpu/events/topdown-total-slots.scale", "4");
	write_sysfs_file(machine, PMU_DIRECTORY "cpu/events/topdown-recovery-bubbles.scale", "4");
	assert_topdown_shares(machine, (double[]){ 250, 460, 400, 200, 10 },
			      (double[]){ 0.4, 0.1, 0.2, 0.3 });

	assert_int_equal(topdown_init(&(struct topdown){}, &machine->events, false), 0);

	write_sysfs_file(machine, PMU_DIRECTORY "cpu/format/any", "config:21");
	write_sysfs_file(machine, PMU_DIRECTORY "cpu/events/topdown-total-slots",
			 "event=0x3c,umask=0x0,any=1");
	write_sysfs_file(machine, PMU_DIRECTORY "cpu/events/topdown-total-slots.scale", "2");
	assert_int_equal(topdown_init(&(struct topdown){}, &machine->events, false), -1);
	assert_non_null(strstr(error_get_message(), "requires -a"));
	assert_topdown_shares(machine, (double[]){ 500, 460, 400, 200, 10 },
			      (double[]){ 0.4, 0.1, 0.2, 0.3 });
}

static void test_topdown_uses_raw_events_on_ice_lake(void **state)
{
	struct machine *machine = *state;

	add_core_pmu(machine, "config:0-7");
	add_event_aliases(machine, "slots topdown-retiring topdown-be-bound");
	assert_topdown_shares(machine, (double[]){ 1000, 400, 200, 300 },
			      (double[]){ 0.4, 0.1, 0.2, 0.3 });
	assert_counter(machine->events.specs.items[0].counters, 4, 0x01a4);
	assert_counter(machine->events.specs.items[3].counters, 4, 0x02a4);
}

static void test_topdown_normalizes_four_events_on_atom(void **state)
{
	add_core_pmu(*state, "config:0-7");
	add_event_aliases(*state,
			  "topdown-retiring topdown-bad-spec topdown-fe-bound topdown-be-bound");
	assert_topdown_shares(*state, (double[]){ 8, 2, 4, 6 }, (double[]){ 0.4, 0.1, 0.2, 0.3 });
}

static void test_topdown_requires_zen_4_on_amd(void **state)
{
	struct machine *machine = *state;

	add_core_pmu(machine, "config:0-7,32-35");
	write_sysfs_file(machine, "devices/system/cpu/modalias",
			 "cpu:type:x86,ven0002fam0019mod0021:feature:,0000");
	assert_int_equal(topdown_init(&(struct topdown){}, &machine->events, true), -1);
	write_sysfs_file(machine, "devices/system/cpu/modalias",
			 "cpu:type:x86,ven0002fam0019mod0061:feature:,0000");
	assert_topdown_shares(machine, (double[]){ 100, 300, 240, 120, 150 },
			      (double[]){ 0.4, 0.1, 0.2, 0.25 });
	assert_counter(machine->events.specs.items[4].counters, 4, 0x100001ea0);
}

static void test_topdown_uses_stall_slots_on_arm(void **state)
{
	/* Neoverse V2, N2 r0p3 and N2 r0p2. */
	static const char *const midrs[] = { "0x00000000410fd4f1", "0x00000000410fd493",
					     "0x00000000410fd492" };

	add_core_pmu(*state, "config:0-15");
	write_sysfs_file(*state, PMU_DIRECTORY "cpu/caps/slots", "0x00000008");
	add_event_aliases(
		*state,
		"cpu_cycles stall_slot op_spec op_retired stall_slot_frontend stall_slot_backend");
	assert_topdown_shares(*state, (double[]){ 100, 400, 500, 400, 160, 240 },
			      (double[]){ 0.4, 0.1, 0.2, 0.3 });

	add_event_aliases(*state, "br_mis_pred");
	for (size_t i = 0; i < ARRAY_SIZE(midrs); i++) {
		double excess_stalls = i == 2 ? 100 : 0;

		write_sysfs_file(*state, "devices/system/cpu/cpu0/regs/identification/midr_el1",
				 midrs[i]);
		assert_topdown_shares(*state,
				      (double[]){ 100, 400 + excess_stalls, 500, 400,
						  160 + excess_stalls, 240, 2 },
				      (double[]){ 0.4, 0.18, 0.18, 0.24 });
	}
}

static void test_housekeeping_excludes_isolated_and_nohz_full_cpus(void **state)
{
	struct id_list cpus __cleanup(id_list_deinit) = {};
	struct machine *machine = *state;

	write_sysfs_file(machine, "devices/system/cpu/present", "0-7");
	write_sysfs_file(machine, "devices/system/cpu/isolated", "");
	write_sysfs_file(machine, "devices/system/cpu/nohz_full", "(null)");
	housekeeping_get_cpus(machine->sysfs_root, &cpus);
	assert_int_equal(cpus.ids.count, 0);

	write_sysfs_file(machine, "devices/system/cpu/isolated", "2-3");
	write_sysfs_file(machine, "devices/system/cpu/nohz_full", "3-5,7");
	housekeeping_get_cpus(machine->sysfs_root, &cpus);
	assert_int_equal(cpus.ids.count, 3);
	assert_memory_equal(cpus.ids.items, ((u32[]){ 0, 1, 6 }), 3 * sizeof(u32));
}

#define MACHINE_TEST(name) cmocka_unit_test_setup_teardown(name, set_up_machine, tear_down_machine)

int main(void)
{
	const struct CMUnitTest tests[] = {
		MACHINE_TEST(test_vendor_event_name_is_encoded_by_libpfm),
		MACHINE_TEST(test_generic_event_names_are_encoded),
		MACHINE_TEST(test_pmu_terms_and_aliases_are_encoded),
		MACHINE_TEST(test_term_values_fill_their_format_bits),
		MACHINE_TEST(test_each_core_type_gets_a_counter),
		MACHINE_TEST(test_heterogeneous_arm_pmus_use_their_aliases),
		MACHINE_TEST(test_arm_pmu_without_the_alias_gets_the_generic_event),
		MACHINE_TEST(test_single_arm_pmu_gets_the_generic_event),
		MACHINE_TEST(test_uncore_event_has_scale_unit_and_cpumask),
		MACHINE_TEST(test_invalid_events_have_specific_errors),
		MACHINE_TEST(test_metrics_are_derived_from_counts),
		MACHINE_TEST(test_metrics_are_derived_on_heterogeneous_arm_pmus),
		MACHINE_TEST(test_multiplexed_counts_are_scaled),
		MACHINE_TEST(test_topdown_uses_slot_events_on_older_intel),
		MACHINE_TEST(test_topdown_uses_raw_events_on_ice_lake),
		MACHINE_TEST(test_housekeeping_excludes_isolated_and_nohz_full_cpus),
		MACHINE_TEST(test_topdown_normalizes_four_events_on_atom),
		MACHINE_TEST(test_topdown_requires_zen_4_on_amd),
		MACHINE_TEST(test_topdown_uses_stall_slots_on_arm),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
