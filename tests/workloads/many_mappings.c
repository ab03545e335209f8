// SPDX-License-Identifier: GPL-2.0-or-later
/* many_mappings MS PLUGIN: creates 2,000 executable mappings, then loads PLUGIN and spins in it. */
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "workload.h"

int main(int argc, char **argv)
{
	int fd = open(argv[0], O_RDONLY);
	void (*plugin_call)(void (*callback)(void));
	void *plugin;

	/* All have file offset 0, so that the kernel cannot merge them. */
	for (int i = 0; i < 2000; i++)
		if (mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) == MAP_FAILED)
			err(1, "mmap");
	plugin = dlopen(argv[2], RTLD_NOW);
	if (!plugin)
		errx(1, "%s", dlerror());
	plugin_call = dlsym(plugin, "plugin_call");
	start_timer(parse_number(argv[1]));
	plugin_call(spin);
	return 0;
}
