/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The leading members of the loader's structures; the build machine may have no 32-bit headers. */
#ifndef PRELOAD_X86_COMPAT_H
#define PRELOAD_X86_COMPAT_H

struct link_map {
	unsigned long l_addr;
	const char *l_name;
	const void *l_ld;
	struct link_map *l_next;
};

struct r_debug {
	int r_version;
	struct link_map *r_map;
};

extern struct r_debug _r_debug __attribute__((weak)); /* NOLINT */
extern const char _DYNAMIC[] __attribute__((visibility("hidden"))); /* NOLINT */

#endif
