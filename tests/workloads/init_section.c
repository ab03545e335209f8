// SPDX-License-Identifier: GPL-2.0-or-later
/* init_section: spins for 400 ms in a call from _init, where libcrypto also runs code. */
#include "workload.h"

static __attribute__((used)) FRAME void spin_before_main(void)
{
	start_timer(400);
	spin();
}

#ifdef __x86_64__
asm(".pushsection .init; call spin_before_main; .popsection");
#endif

int main(void)
{
	return 0;
}
