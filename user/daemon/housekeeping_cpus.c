// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads the isolated, nohz_full and present CPU lists from sysfs. */
#include "daemon/housekeeping_cpus.h"

#include <ctype.h>

#include "events/sysfs.h"
#include "uapi/kflame.h"

/* Adds the CPUs in the sysfs list @name to @cpus. An empty list is absent, blank or "(null)". */
static void add_cpu_list(struct id_list *cpus, const char *sysfs, const char *name)
{
	__cleanup_free char *text = sysfs_read("%s/devices/system/cpu/%s", sysfs, name);

	if (text && isdigit((u8)*text))
		id_list_parse(cpus, text, KFLAME_MAX_CPUS - 1);
}

void housekeeping_get_cpus(const char *sysfs, struct id_list *cpus)
{
	struct id_list reserved __cleanup(id_list_deinit) = {};
	struct id_list present __cleanup(id_list_deinit) = {};

	add_cpu_list(&reserved, sysfs, "isolated");
	add_cpu_list(&reserved, sysfs, "nohz_full");
	if (!reserved.ids.count)
		return;
	add_cpu_list(&present, sysfs, "present");
	array_for_each(cpu, &present.ids) {
		if (!id_list_contains(&reserved, *cpu))
			*array_push(&cpus->ids) = *cpu;
	}
}
