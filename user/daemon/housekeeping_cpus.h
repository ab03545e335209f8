/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the housekeeping CPUs, which the daemon samples by default. */
#ifndef DAEMON_HOUSEKEEPING_CPUS_H
#define DAEMON_HOUSEKEEPING_CPUS_H

#include "base/parse.h"

/*
 * Fills the empty @cpus with the present CPUs that are neither isolated nor nohz_full, according to
 * the sysfs mounted at @sysfs. If no CPU is isolated or nohz_full, @cpus stays empty, which selects
 * all CPUs.
 */
void housekeeping_get_cpus(const char *sysfs, struct id_list *cpus);

#endif
