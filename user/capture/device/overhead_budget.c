// SPDX-License-Identifier: GPL-2.0-or-later
/* Measures the recorder's CPU time per sample, and sends it with KFLAME_CMD_SET_BUDGET. */
#include "capture/device/overhead_budget.h"

#include <math.h>

#include "base/clock.h"

#define MIN_SAMPLES 16 /* required for a new estimate of the cost per sample */

static int send_budget(struct overhead_budget *budget, u64 sample_cost_ns)
{
	struct nl_msg *message = netlink_create_message(budget->client, KFLAME_CMD_SET_BUDGET, 0);

	nla_put_u64(message, KFLAME_ATTR_COUNT, budget->overhead_divisor);
	nla_put_u64(message, KFLAME_ATTR_TIME, sample_cost_ns);
	return netlink_send_request(budget->client, message);
}

int overhead_budget_start(struct overhead_budget *budget, struct netlink_client *client,
			  double percent)
{
	if (!percent)
		return 0;
	*budget = (struct overhead_budget){
		client, MIN((u64)ceil(100 / percent), KFLAME_MAX_OVERHEAD_DIVISOR),
		clock_get_ns(CLOCK_PROCESS_CPUTIME_ID)
	};
	/* Start with the maximum cost, since no frame of the first samples is cached. */
	return send_budget(budget, UINT64_MAX);
}

void overhead_budget_update(struct overhead_budget *budget, const struct profile *profile)
{
	u64 nr_triggered = 0, cpu_time;

	if (!budget->overhead_divisor)
		return;
	array_for_each(event, &profile->events)
		nr_triggered += event->nr_triggered;
	if (nr_triggered - budget->nr_triggered < MIN_SAMPLES)
		return;
	cpu_time = clock_get_ns(CLOCK_PROCESS_CPUTIME_ID);
	/* If this fails, the module keeps the previous estimate. */
	send_budget(budget,
		    (cpu_time - budget->recorder_cpu_time) / (nr_triggered - budget->nr_triggered));
	budget->recorder_cpu_time = cpu_time;
	budget->nr_triggered = nr_triggered;
}
