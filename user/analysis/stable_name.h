/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Function names that are stable across builds of a program. */
#ifndef ANALYSIS_STABLE_NAME_H
#define ANALYSIS_STABLE_NAME_H

/*
 * Returns an allocated copy of @name without its offset, Rust hash and compiler clone suffixes. A
 * name that is only an address becomes "0x...".
 */
char *get_stable_name(const char *name);

#endif
