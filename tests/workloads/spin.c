// SPDX-License-Identifier: GPL-2.0-or-later
/* spin MS [exit N | raise N | exec COMMAND...]: spins under main, then exits, raises or execs. */
#include <string.h>
#include <unistd.h>

#include "workload.h"

int main(int argc, char **argv)
{
	start_timer(parse_number(argv[1]));
	spin();
	if (argc < 4)
		return 0;
	if (!strcmp(argv[2], "raise"))
		raise((int)parse_number(argv[3]));
	if (!strcmp(argv[2], "exec"))
		return execv(argv[3], argv + 3);
	return (int)parse_number(argv[3]);
}
