// SPDX-License-Identifier: GPL-2.0-or-later
/* Spins in each text section of a module, while it loads and unloads. */
#include <linux/module.h>
#include <linux/timekeeping.h>

#define SPIN_NS (250 * NSEC_PER_MSEC)

static unsigned long data_array[2];

static __always_inline void spin_inline(void)
{
	u64 end_time = ktime_get_ns() + SPIN_NS;
	int i;

	WRITE_ONCE(data_array[1], 7);
	while (ktime_get_ns() < end_time)
		for (i = 0; i < 20000; i++)
			asm volatile(""); /* the hot line */
}

static __attribute__((noipa)) void spin_in_text(void)
{
	spin_inline();
}

static __attribute__((noipa)) __section(".text.unlikely") void spin_in_cold_text(void)
{
	spin_inline();
}

static int __init names_init(void)
{
	spin_inline();
	spin_in_text();
	spin_in_cold_text();
	return 0;
}

static void __exit names_exit(void)
{
	spin_inline();
}

module_init(names_init);
module_exit(names_exit);
MODULE_DESCRIPTION("Code for kflame's symbolization tests");
MODULE_LICENSE("GPL");
