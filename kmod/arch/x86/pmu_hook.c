// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The hook that runs after the PMU's interrupt handler on x86. A local NMI runs all handlers in the
 * order of their registration, so this one runs after the PMU's.
 */
#include <asm/nmi.h>

#include "source/counter_overflow.h"

#define HANDLER_NAME KFLAME_NAME "-pmu"

static int handle_pmu_nmi(unsigned int type, struct pt_regs *regs)
{
	kf_overflows_sample_queued(regs);
	return NMI_DONE;
}

int kf_pmu_hook_register(void)
{
	return register_nmi_handler(NMI_LOCAL, handle_pmu_nmi, 0, HANDLER_NAME);
}

void kf_pmu_hook_unregister(void)
{
	unregister_nmi_handler(NMI_LOCAL, HANDLER_NAME);
}

bool kf_pmu_hook_will_run(void)
{
	return in_nmi();
}
