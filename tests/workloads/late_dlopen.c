// SPDX-License-Identifier: GPL-2.0-or-later
/* late_dlopen MS PLUGIN: spins for MS, loads PLUGIN, then spins for MS in a callback from it. */
#include <dlfcn.h>
#include <err.h>

#include "workload.h"

static FRAME void spin_before_dlopen(void)
{
	spin();
}

int main(int argc, char **argv)
{
	void (*plugin_call)(void (*callback)(void));
	void *plugin;

	start_timer(parse_number(argv[1]));
	spin_before_dlopen();
	plugin = dlopen(argv[2], RTLD_NOW);
	if (!plugin)
		errx(1, "%s", dlerror());
	plugin_call = dlsym(plugin, "plugin_call");
	timer_expired = 0;
	start_timer(parse_number(argv[1]));
	plugin_call(spin);
	return 0;
}
