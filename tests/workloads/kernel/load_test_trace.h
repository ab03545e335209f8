/* SPDX-License-Identifier: GPL-2.0-or-later */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM load_test

#if !defined(LOAD_TEST_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define LOAD_TEST_TRACE_H

#include <linux/tracepoint.h>

/* clang-format off */
TRACE_EVENT(load_test_step,
	TP_PROTO(unsigned int step),
	TP_ARGS(step),
	TP_STRUCT__entry(__field(unsigned int, step)),
	TP_fast_assign(__entry->step = step;),
	TP_printk("step=%u", __entry->step)
);
/* clang-format on */

#endif

#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE load_test_trace
#include <trace/define_trace.h>
