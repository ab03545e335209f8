// SPDX-License-Identifier: GPL-2.0-or-later
/* rename_self PREFIX: spins, and sets its comm to PREFIX and a new number every 4 ms. */
#include <stdio.h>
#include <sys/prctl.h>

#include "workload.h"

int main(int argc, char **argv)
{
	for (unsigned int i = 0;; i++) {
		char name[32];

		snprintf(name, sizeof(name), "%s%u", argv[1], i);
		prctl(PR_SET_NAME, name);
		timer_expired = 0;
		start_timer(4);
		spin();
	}
}
