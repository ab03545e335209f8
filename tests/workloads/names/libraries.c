// SPDX-License-Identifier: GPL-2.0-or-later
/* libraries FILE...: loads each FILE and spins in it for 8 ms. -DLIBRARY builds such a file. */
#include <dlfcn.h>

#include "workload.h"

#ifdef LIBRARY
void spin_in_library(sig_atomic_t *stop)
{
	while (!__atomic_load_n(stop, __ATOMIC_RELAXED))
		;
}
#else
int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		void (*function)(int *stop) = dlsym(dlopen(argv[i], RTLD_NOW), "spin_in_library");

		timer_expired = 0;
		start_timer(8);
		function(&timer_expired);
	}
	return 0;
}
#endif
