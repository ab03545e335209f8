// SPDX-License-Identifier: GPL-2.0-or-later
/* countdown N: runs a loop of two instructions N times. */
#include "workload.h"

int main(int argc, char **argv)
{
	long remaining = parse_number(argv[1]);

#ifdef __aarch64__
	asm volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(remaining) : : "cc");
#else
	asm volatile("1: sub $1, %0; jne 1b" : "+r"(remaining) : : "cc");
#endif
	return 0;
}
