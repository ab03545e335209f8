/* SPDX-License-Identifier: GPL-2.0-or-later */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM contexts

#if !defined(CONTEXTS_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define CONTEXTS_TRACE_H

#include <linux/tracepoint.h>

/* clang-format off */
TRACE_EVENT(contexts_hit,
	TP_PROTO(unsigned int context),
	TP_ARGS(context),
	TP_STRUCT__entry(__field(unsigned int, context)),
	TP_fast_assign(__entry->context = context;),
	TP_printk("context=%u", __entry->context)
);
/* clang-format on */

#endif

#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE contexts_trace
#include <trace/define_trace.h>
