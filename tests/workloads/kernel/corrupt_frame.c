// SPDX-License-Identifier: GPL-2.0-or-later
/* Spins during its initialization in a function whose return address is not code. */
#include <linux/module.h>
#include <linux/timekeeping.h>

#define SPIN_NS (400 * NSEC_PER_MSEC)
#define INVALID_ADDRESS 0x1234

static __attribute__((noipa)) void spin_in_corrupt_frame(void)
{
	unsigned long *slot = (unsigned long *)__builtin_frame_address(0) + 1;
	unsigned long return_address = READ_ONCE_NOCHECK(*slot);
	u64 end_time = ktime_get_ns() + SPIN_NS;
	int i;

	WRITE_ONCE(*slot, INVALID_ADDRESS);
	while (ktime_get_ns() < end_time)
		for (i = 0; i < 200000; i++)
			barrier();
	WRITE_ONCE(*slot, return_address);
}

static int __init corrupt_frame_init(void)
{
	spin_in_corrupt_frame();
	return 0;
}

static void __exit corrupt_frame_exit(void)
{
}

module_init(corrupt_frame_init);
module_exit(corrupt_frame_exit);
MODULE_DESCRIPTION("A kernel stack that cannot be unwound, for kflame's tests");
MODULE_LICENSE("GPL");
