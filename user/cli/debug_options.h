/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The --debug-dir and --vmlinux options, which specify where to find debug data. */
#ifndef CLI_DEBUG_OPTIONS_H
#define CLI_DEBUG_OPTIONS_H

#include "cli/cli.h"
#include "debuginfo/file_search.h"

enum {
	KEY_DEBUG_DIR = 2 * CLI_KEY_SHARED,
	KEY_VMLINUX,
};

#define OPTION_DEBUG_DIR \
	KEY_DEBUG_DIR, "debug-dir", "DIR", "search DIR recursively for debug files; repeatable"
#define OPTION_VMLINUX \
	KEY_VMLINUX, "vmlinux", "FILE", "read the kernel's symbols and debug data from FILE"

/* Adds the path @value to @search, unless @key is another option. Returns 0 or -1. */
static inline int set_debug_option(struct file_search *search, int key, const char *value)
{
	if (key == KEY_DEBUG_DIR)
		return file_search_add_tree(search, value);
	return key == KEY_VMLINUX ? file_search_add_file(search, value) : 0;
}

#endif
