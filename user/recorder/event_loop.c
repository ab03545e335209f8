// SPDX-License-Identifier: GPL-2.0-or-later
/* Waits for samples, signals or a deadline, and drains the capture. */
#include "recorder/event_loop.h"

#include "base/clock.h"

/* Returns the timeout of @loop, or the time until its deadline if that is shorter. */
static int get_timeout_ms(const struct event_loop *loop)
{
	u64 now, remaining_ns;

	if (!loop->deadline)
		return (int)loop->timeout_ms;
	now = clock_get_ns(CLOCK_MONOTONIC);
	remaining_ns = *loop->deadline - MIN(*loop->deadline, now);
	return (int)MIN(howmany(remaining_ns, NSEC_PER_MSEC), loop->timeout_ms);
}

int event_loop_run(const struct event_loop *loop)
{
	while (!loop->is_done(loop->context)) {
		bool fd_is_readable = capture_wait(*loop->capture, loop->fd, get_timeout_ms(loop));

		if (fd_is_readable && loop->workload)
			workload_read_signals(loop->workload);
		if (loop->before_drain)
			loop->before_drain(loop->context);
		capture_drain(*loop->capture, loop->on_samples, loop->samples_context);
		if (loop->after_drain && loop->after_drain(loop->context, fd_is_readable))
			return -1;
	}
	return 0;
}
