// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The hook that runs after the PMU's interrupt handler on arm64. The tracepoint irq_handler_exit
 * fires after the handler of each interrupt and pseudo-NMI.
 */
#include <linux/interrupt.h>
#include <trace/events/irq.h>
#include <asm/irq_regs.h>

#include "source/counter_overflow.h"
#include "tracepoint.h"

static void on_irq_handler_exit(void *data, int irq, struct irqaction *action, int result)
{
	if (kf_pmu_hook_will_run())
		kf_overflows_sample_queued(get_irq_regs());
}

int kf_pmu_hook_register(void)
{
	return kf_tracepoint_attach(irq_handler_exit, on_irq_handler_exit, NULL);
}

void kf_pmu_hook_unregister(void)
{
	kf_tracepoint_detach(irq_handler_exit, on_irq_handler_exit, NULL);
	tracepoint_synchronize_unregister();
}

bool kf_pmu_hook_will_run(void)
{
	return hardirq_count();
}
