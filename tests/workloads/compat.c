// SPDX-License-Identifier: GPL-2.0-or-later
/* A 32-bit program that spins until it is killed. It builds without a 32-bit libc. */

void _start(void)
{
	for (;;)
		;
}
