/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Type-checked probes on the kernel's tracepoints, most of which are not exported. */
#ifndef KF_TRACEPOINT_H
#define KF_TRACEPOINT_H

#include <linux/tracepoint.h>

int __kf_tracepoint_attach(const char *name, void *probe, void *data);
void __kf_tracepoint_detach(const char *name, void *probe, void *data);

/*
 * Attach @probe to the tracepoint @name, with @data as its first argument. Returns 0, -EOPNOTSUPP
 * if the kernel has no such tracepoint, or another negative errno.
 */
#define kf_tracepoint_attach(name, probe, data) \
	(check_trace_callback_type_##name(probe), __kf_tracepoint_attach(#name, probe, data))

/* Detach @probe from the tracepoint @name. It may still be running on return. */
#define kf_tracepoint_detach(name, probe, data) __kf_tracepoint_detach(#name, probe, data)

#endif
