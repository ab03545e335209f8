/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Error reporting. A function that fails returns -1 or NULL and sets a thread-local error message
 * for the user. Only commands print that message.
 */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include "base/base.h"

/*
 * Sets this thread's error message, and preserves errno. @format may use %m, and
 * error_get_message() may be an argument, to add context to the current message.
 */
void error_set(const char *format, ...) __printf(1, 2);
const char *error_get_message(void);

/* Sets the error message and evaluates to -1. */
#define fail(...) (error_set(__VA_ARGS__), -1)

#define ERASE_LINE "\r\033[K" /* clears a progress line on a terminal */

/* Prints "kflame: TEXT" to standard error, with unprintable bytes escaped. */
void print_notice(const char *format, ...) __printf(1, 2);

/* The type of print_notice(), for code that leaves printing to its caller. */
typedef void notice_fn(const char *format, ...) __printf(1, 2);

#endif
