// SPDX-License-Identifier: GPL-2.0-or-later
/* The library that many_mappings.c and late_dlopen.c load. */

void plugin_call(void (*callback)(void))
{
	callback();
}
