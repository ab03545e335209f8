// SPDX-License-Identifier: GPL-2.0-or-later
/* Lookup of the kernel's tracepoints by name, to attach and detach probes. */
#include <linux/string.h>

#include "tracepoint.h"

struct tracepoint_search {
	const char *name;
	struct tracepoint *result;
};

static void match_tracepoint(struct tracepoint *tracepoint, void *data)
{
	struct tracepoint_search *search = data;

	if (!search->result && !strcmp(tracepoint->name, search->name))
		search->result = tracepoint;
}

static struct tracepoint *find_tracepoint(const char *name)
{
	struct tracepoint_search search = { .name = name };

	for_each_kernel_tracepoint(match_tracepoint, &search);
	return search.result;
}

int __kf_tracepoint_attach(const char *name, void *probe, void *data)
{
	struct tracepoint *tracepoint = find_tracepoint(name);

	return tracepoint ? tracepoint_probe_register(tracepoint, probe, data) : -EOPNOTSUPP;
}

void __kf_tracepoint_detach(const char *name, void *probe, void *data)
{
	tracepoint_probe_unregister(find_tracepoint(name), probe, data);
}
