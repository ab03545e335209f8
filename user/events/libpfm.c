// SPDX-License-Identifier: GPL-2.0-or-later
/* Encoding and enumeration of vendor events with libpfm4. */
#include "events/libpfm.h"

#include <perfmon/pfmlib_perf_event.h>

#include "base/dynamic_library.h"

#define LOAD_FUNCTION(name) (pfm->name = LOAD_LIBRARY_FUNCTION("libpfm.so.4", pfm_##name))

struct pfm {
	typeof(pfm_initialize) *initialize;
	typeof(pfm_get_os_event_encoding) *get_os_event_encoding;
	typeof(pfm_get_pmu_info) *get_pmu_info;
	typeof(pfm_get_event_info) *get_event_info;
	typeof(pfm_get_event_attr_info) *get_event_attr_info;
	typeof(pfm_get_event_next) *get_event_next;
	typeof(pfm_strerror) *strerror;
};

/*
 * Loads and initializes libpfm4, and returns false on failure. It is loaded on demand because its
 * tables take milliseconds to load, which would delay other events.
 */
static bool load_libpfm(struct pfm *pfm)
{
	return LOAD_FUNCTION(initialize) && LOAD_FUNCTION(get_os_event_encoding) &&
	       LOAD_FUNCTION(get_pmu_info) && LOAD_FUNCTION(get_event_info) &&
	       LOAD_FUNCTION(get_event_attr_info) && LOAD_FUNCTION(get_event_next) &&
	       LOAD_FUNCTION(strerror) && pfm->initialize() == PFM_SUCCESS;
}

int libpfm_parse(struct event_list *list, const char *name)
{
	struct perf_event_attr attr = { .size = sizeof(attr) };
	pfm_perf_encode_arg_t encoding = { .attr = &attr, .size = sizeof(encoding) };
	struct event_spec *spec;
	struct pfm pfm;
	int result;

	if (!load_libpfm(&pfm))
		return fail("no event '%s': 'kflame list' shows the available events, and "
			    "vendor event names require libpfm4",
			    name);
	result = pfm.get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &encoding);
	if (result == PFM_ERR_NOTFOUND)
		return 1;
	if (result != PFM_SUCCESS)
		return fail("%s: %s", name, pfm.strerror(result));
	spec = event_list_add(list, name, KFLAME_SOURCE_COUNTER);
	if (!spec)
		return -1;
	spec->flags = (attr.exclude_user ? KFLAME_SKIP_USER : 0) |
		      (attr.exclude_kernel ? KFLAME_SKIP_KERNEL : 0);
	spec->counters[spec->nr_counters++] = (struct kflame_counter){
		.type = attr.type,
		.config = { attr.config, attr.config1, attr.config2 },
	};
	return 0;
}

static void list_event(const struct pfm *pfm, int id, catalog_visit_fn *visit, void *context)
{
	pfm_event_info_t event = { .size = sizeof(event) };
	bool has_masks = false;

	if (pfm->get_event_info(id, PFM_OS_PERF_EVENT, &event) != PFM_SUCCESS)
		return;
	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof(mask) };
		__cleanup_free char *name = NULL;

		if (pfm->get_event_attr_info(id, i, PFM_OS_PERF_EVENT, &mask) != PFM_SUCCESS ||
		    mask.type != PFM_ATTR_UMASK)
			continue;
		has_masks = true;
		name = xasprintf("%s.%s", event.name, mask.name);
		visit(context, &(struct catalog_entry){ name, "vendor", mask.desc ?: "" });
	}
	if (!has_masks)
		visit(context, &(struct catalog_entry){ event.name, "vendor", event.desc ?: "" });
}

void libpfm_list(catalog_visit_fn *visit, void *context)
{
	struct pfm pfm;

	if (!load_libpfm(&pfm))
		return;
	for (pfm_pmu_t id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
		pfm_pmu_info_t pmu = { .size = sizeof(pmu) };

		if (pfm.get_pmu_info(id, &pmu) != PFM_SUCCESS || !pmu.is_present ||
		    pmu.type != PFM_PMU_TYPE_CORE)
			continue;
		for (int event = pmu.first_event; event != -1; event = pfm.get_event_next(event))
			list_event(&pfm, event, visit, context);
	}
}
