// SPDX-License-Identifier: GPL-2.0-or-later
/* The top-down events and formulas for Intel, AMD and Arm cores, and CPU model detection. */
#include "events/topdown.h"

#include <math.h>
#include <stdio.h>

#include "events/sysfs.h"

#define MAX_METHOD_EVENTS 7

/* Fields of MIDR_EL1. */
#define MIDR_MODEL_MASK 0xff0ffff0
#define MIDR_NEOVERSE_N2 0x410fd490
#define MIDR_NEOVERSE_V2 0x410fd4f0
#define MIDR_NEOVERSE_N2_R0P3 0x410fd493

const char *const topdown_names[NR_TOPDOWN_SHARES] = {
	"retiring",
	"bad speculation",
	"frontend bound",
	"backend bound",
};

struct topdown_method {
	const char *events[MAX_METHOD_EVENTS];
	/* Computes @shares from @counts, in the order of @events, and @width slots per cycle. */
	void (*compute)(const double *counts, double width, double *shares);
};

static void compute_intel_core(const double *counts, double width, double *shares)
{
	double slots = counts[0], issued = counts[1], retired = counts[2];

	shares[TOPDOWN_RETIRING] = retired / slots;
	shares[TOPDOWN_BAD_SPECULATION] = (issued - retired + counts[4]) / slots;
	shares[TOPDOWN_FRONTEND_BOUND] = counts[3] / slots;
	shares[TOPDOWN_BACKEND_BOUND] = 1 - (issued + counts[4] + counts[3]) / slots;
}

/* Bad speculation has no general-purpose event on Ice Lake, so it is the remainder. */
static void compute_intel_slots(const double *counts, double width, double *shares)
{
	shares[TOPDOWN_RETIRING] = counts[1] / counts[0];
	shares[TOPDOWN_FRONTEND_BOUND] = counts[2] / counts[0];
	shares[TOPDOWN_BACKEND_BOUND] = counts[3] / counts[0];
	shares[TOPDOWN_BAD_SPECULATION] = 1 - (counts[1] + counts[2] + counts[3]) / counts[0];
}

static void compute_intel_atom(const double *counts, double width, double *shares)
{
	for (int i = 0; i < NR_TOPDOWN_SHARES; i++)
		shares[i] = counts[i] / (counts[0] + counts[1] + counts[2] + counts[3]);
}

/* The shares may sum to less than 1: the core's SMT sibling uses the remaining slots. */
static void compute_amd_zen(const double *counts, double width, double *shares)
{
	double slots = width * counts[0], dispatched = counts[1], retired = counts[2];

	shares[TOPDOWN_RETIRING] = retired / slots;
	shares[TOPDOWN_BAD_SPECULATION] = (dispatched - retired) / slots;
	shares[TOPDOWN_FRONTEND_BOUND] = counts[3] / slots;
	shares[TOPDOWN_BACKEND_BOUND] = counts[4] / slots;
}

static void compute_arm(const double *counts, double width, double *shares)
{
	double slots = width * counts[0], unstalled_ratio = 1 - counts[1] / slots,
	       retired_ratio = counts[3] / counts[2];

	shares[TOPDOWN_RETIRING] = retired_ratio * unstalled_ratio;
	shares[TOPDOWN_BAD_SPECULATION] = (1 - retired_ratio) * unstalled_ratio;
	shares[TOPDOWN_FRONTEND_BOUND] = counts[4] / slots;
	shares[TOPDOWN_BACKEND_BOUND] = counts[5] / slots;
}

/* A mispredicted branch stalls the front end for one cycle, and the back end for three. */
static void compute_neoverse_n2(const double *counts, double width, double *shares)
{
	double mispredictions_per_cycle = counts[6] / counts[0];

	compute_arm(counts, width, shares);
	shares[TOPDOWN_BAD_SPECULATION] += 4 * mispredictions_per_cycle;
	shares[TOPDOWN_FRONTEND_BOUND] -= mispredictions_per_cycle;
	shares[TOPDOWN_BACKEND_BOUND] -= 3 * mispredictions_per_cycle;
}

/* Before r0p3, stall_slot and stall_slot_frontend count one slot too many in each cycle. */
static void compute_early_neoverse_n2(const double *counts, double width, double *shares)
{
	double corrected[MAX_METHOD_EVENTS];

	memcpy(corrected, counts, sizeof(corrected));
	corrected[1] -= counts[0];
	corrected[4] -= counts[0];
	compute_neoverse_n2(corrected, width, shares);
}

static const struct topdown_method intel_core_method = {
	{ "topdown-total-slots", "topdown-slots-issued", "topdown-slots-retired",
	  "topdown-fetch-bubbles", "topdown-recovery-bubbles" },
	compute_intel_core,
};

/*
 * On these CPUs the kernel's topdown-* events require an event group, which modules cannot create.
 */
static const struct topdown_method intel_slots_method = {
	{ "cpu/event=0xa4,umask=1,name=topdown.slots_p/",
	  "cpu/event=0xc2,umask=2,name=uops_retired.slots/",
	  "cpu/event=0x9c,umask=1,name=idq_uops_not_delivered.core/",
	  "cpu/event=0xa4,umask=2,name=topdown.backend_bound_slots/" },
	compute_intel_slots,
};

static const struct topdown_method intel_atom_method = {
	{ "topdown-retiring", "topdown-bad-spec", "topdown-fe-bound", "topdown-be-bound" },
	compute_intel_atom,
};

static const struct topdown_method amd_method = {
	{ "cpu/event=0x76,name=ls_not_halted_cyc/",
	  "cpu/event=0xaa,umask=7,name=de_src_op_disp.all/", "cpu/event=0xc1,name=ex_ret_ops/",
	  "cpu/event=0x1a0,umask=1,name=de_no_dispatch_per_slot.no_ops_from_frontend/",
	  "cpu/event=0x1a0,umask=0x1e,name=de_no_dispatch_per_slot.backend_stalls/" },
	compute_amd_zen,
};

#define ARM_EVENTS                                                                  \
	"cpu_cycles", "stall_slot", "op_spec", "op_retired", "stall_slot_frontend", \
		"stall_slot_backend"

static const struct topdown_method arm_method = { { ARM_EVENTS }, compute_arm };

static const struct topdown_method neoverse_n2_method = { { ARM_EVENTS, "br_mis_pred" },
							  compute_neoverse_n2 };

static const struct topdown_method early_neoverse_n2_method = { { ARM_EVENTS, "br_mis_pred" },
								compute_early_neoverse_n2 };

static size_t count_files(const char *sysfs, const char *pattern)
{
	__cleanup(globfree) glob_t paths;

	sysfs_glob(&paths, SYSFS_PMUS "/%s", sysfs, pattern);
	return paths.gl_pathc;
}

/*
 * Returns the slots per cycle of Zen 4 or Zen 5, or 0 for other CPUs. Family 0x19 also includes Zen
 * 3, which does not have the events.
 */
static double get_amd_width(const char *sysfs)
{
	__cleanup_free char *modalias = sysfs_read("%s/devices/system/cpu/modalias", sysfs);
	const char *family = modalias ? strstr(modalias, "x86,ven0002fam") : NULL;
	unsigned long model;

	if (!family || !count_files(sysfs, "cpu/type"))
		return 0;
	family += strlen("x86,ven0002fam");
	if (!strncmp(family, "001Amod", strlen("001Amod")))
		return 8;
	if (strncmp(family, "0019mod", strlen("0019mod")) != 0)
		return 0;
	model = strtoul(family + strlen("0019mod"), NULL, 16);
	return (model >= 0x10 && model < 0x20) || model >= 0x60 ? 6 : 0;
}

/* Returns the slots per cycle of an Arm PMU that has the stall_slot event, otherwise 0. */
static double get_arm_width(const char *sysfs)
{
	__cleanup_free char *slots = NULL;
	__cleanup(globfree) glob_t paths;

	sysfs_glob(&paths, SYSFS_PMUS "/*/caps/slots", sysfs);
	if (paths.gl_pathc == 1 && count_files(sysfs, "*/events/stall_slot"))
		slots = sysfs_read("%s", paths.gl_pathv[0]);
	return slots ? (double)strtoul(slots, NULL, 0) : 0;
}

static const struct topdown_method *get_arm_method(const char *sysfs)
{
	__cleanup_free char *text =
		sysfs_read("%s/devices/system/cpu/cpu0/regs/identification/midr_el1", sysfs);
	u64 midr = text ? strtoull(text, NULL, 16) : 0, model = midr & MIDR_MODEL_MASK;

	if (model == MIDR_NEOVERSE_N2 && midr < MIDR_NEOVERSE_N2_R0P3)
		return &early_neoverse_n2_method;
	return model == MIDR_NEOVERSE_N2 || model == MIDR_NEOVERSE_V2 ? &neoverse_n2_method :
									&arm_method;
}

/*
 * Returns whether topdown-total-slots counts for both SMT threads of a core. It is then valid only
 * when summed over both.
 */
static bool has_per_core_slots(const char *sysfs)
{
	__cleanup_free char *terms =
		sysfs_read(SYSFS_PMUS "/cpu/events/topdown-total-slots", sysfs);

	return terms && strstr(terms, "any=1");
}

static int select_method(struct topdown *topdown, const char *sysfs, bool sums_all_cpus)
{
	if (!sums_all_cpus && has_per_core_slots(sysfs))
		return fail(
			"with SMT this processor counts issue slots for each core, so --topdown "
			"requires -a, and neither -A nor -C");
	if (count_files(sysfs, "*/cpus") > 1)
		return fail("--topdown is not supported with cores of different types");
	if (count_files(sysfs, "cpu/events/slots"))
		*topdown = (struct topdown){ &intel_slots_method };
	else if (count_files(sysfs, "cpu/events/topdown-total-slots"))
		*topdown = (struct topdown){ &intel_core_method };
	else if (count_files(sysfs, "cpu/events/topdown-be-bound"))
		*topdown = (struct topdown){ &intel_atom_method };
	else if (get_amd_width(sysfs) > 0)
		*topdown = (struct topdown){ &amd_method, .width = get_amd_width(sysfs) };
	else if (get_arm_width(sysfs) > 0)
		*topdown = (struct topdown){ get_arm_method(sysfs), .width = get_arm_width(sysfs) };
	else
		return fail("this machine has no top-down counters");
	return 0;
}

int topdown_init(struct topdown *topdown, struct event_list *events, bool sums_all_cpus)
{
	if (select_method(topdown, event_list_get_sysfs(events), sums_all_cpus))
		return -1;
	topdown->first_event_index = events->specs.count;
	for (size_t i = 0; i < MAX_METHOD_EVENTS && topdown->method->events[i]; i++)
		if (event_list_parse(events, topdown->method->events[i]))
			return -1;
	return 0;
}

bool topdown_compute(const struct topdown *topdown, const struct event_list *events,
		     const struct scaled_count *counts, double shares[NR_TOPDOWN_SHARES])
{
	double values[MAX_METHOD_EVENTS] = {};

	for (size_t i = 0, event_index = topdown->first_event_index;
	     i < MAX_METHOD_EVENTS && topdown->method->events[i]; i++, event_index++) {
		if (!scaled_count_is_known(&counts[event_index]))
			return false;
		values[i] = counts[event_index].value * events->specs.items[event_index].scale;
	}
	topdown->method->compute(values, topdown->width, shares);
	for (int i = 0; i < NR_TOPDOWN_SHARES; i++) {
		if (!isfinite(shares[i]))
			return false;
		/* Clamp, because multiplexed counts are estimates and do not add up exactly. */
		shares[i] = fmin(fmax(shares[i], 0), 1);
	}
	return true;
}
