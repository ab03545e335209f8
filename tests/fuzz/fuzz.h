/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Declares the libFuzzer entry point, and writes views of the profiles that fuzz targets read. */
#ifndef FUZZ_H
#define FUZZ_H

#include <locale.h>

#include "formats/export.h"
#include "formats/text/script_writer.h"
#include "views/diff/diff.h"
#include "views/events/allocations.h"
#include "views/events/syscalls.h"
#include "views/events/block_io.h"
#include "views/report/fold.h"
#include "views/events/locks.h"
#include "views/html/html_report.h"
#include "views/report/report.h"
#include "views/events/sched.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

/* Writes the syscall, lock, I/O, allocation and scheduler views. @use_variant varies options. */
static inline int write_event_views(FILE *out, const struct selection *selection, bool use_variant)
{
	return syscalls_write(out, selection, &(struct syscall_options){ .summary = use_variant }) &
	       locks_write(out, selection, &(struct lock_options){ .by_lock = use_variant }) &
	       block_io_write(out, selection,
			      &(struct block_io_options){ .includes_queue_time = use_variant }) &
	       allocations_write(out, selection, &(struct allocation_options){}) &
	       (use_variant ? sched_write_history : sched_write_latency)(out, selection,
									 &(struct sched_options){});
}

/* Writes the view that @selector, an arbitrary number, picks. Returns that writer's result. */
static inline int write_view(FILE *out, const struct selection *selection, size_t selector)
{
	/* Limit the rows: each has a full call graph, so a deep stack would take seconds to print.
	 */
	struct report_options report = {
		.children = true, .graph = true, .json = selector & 16, .max_rows = 20
	};
	struct diff_options diff = { .flame = flame_defaults };
	bool is_differential = selection_is_differential(selection);

	switch (selector % 10) {
	case 0:
		return report_write(out, selection, &report);
	case 1:
		diff.color_self = true;
		if (is_differential)
			return diff_write_selection(out, selection, diff, diff_write_flame);
		return flame_write(out, selection, &flame_defaults);
	case 2:
		if (is_differential)
			return diff_write_selection(out, selection, diff, html_report_write_diff);
		return html_report_write(out, selection, &flame_defaults);
	case 3:
		return script_write(out, selection,
				    &(struct script_options){ SCRIPT_DEFAULT_FIELDS });
	case 4 ... 6:
		return format_writers[selector / 10 % format_writer_count]->write(out, selection);
	case 7:
		if (is_differential)
			return diff_write_selection(out, selection, diff, diff_write_folded);
		return fold_write(out, selection, &(struct fold_options){});
	default:
		return write_event_views(out, selection, selector & 1);
	}
}

/*
 * Applies the filter to @selection, and writes the view that @selector picks to /dev/null. Any
 * profile that a reader accepts must be safe for every view.
 */
static inline void filter_and_write_view(struct selection *selection, size_t selector)
{
	static FILE *null_file;
	struct filter filter __cleanup(filter_deinit) = { .idle = true };

	if (!null_file) {
		setlocale(LC_CTYPE, "C.UTF-8");
		null_file = fopen("/dev/null", "w");
	}
	selection->expands_inlines = true;
	if (!selection_apply(selection, &filter))
		write_view(null_file, selection, selector);
}

#endif
