/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Functions of libc, for programs that have no header for them. */
#ifndef HEAP_IMPORTS_H
#define HEAP_IMPORTS_H

int puts(const char *text);
void exit(int status);
void *__libc_malloc(unsigned long size); /* NOLINT */
void __libc_free(void *block); /* NOLINT */

#endif
