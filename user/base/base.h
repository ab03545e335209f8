/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Integer types, allocation and scope cleanup, used by every file of the tool. */
#ifndef BASE_BASE_H
#define BASE_BASE_H

#include <stdckdint.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* Declares xmalloc(), xstrdup(), xasprintf() and so on, which exit if memory runs out. */
#define HAVE_DECL_BASENAME 1
#include <libiberty/libiberty.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef unsigned long long u64;
typedef int32_t s32;
typedef long long s64;

#define NSEC_PER_SEC 1000000000ULL
#define NSEC_PER_MSEC 1000000ULL

#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)
#define __printf(format_index, first_arg_index) \
	__attribute__((format(printf, format_index, first_arg_index)))

/* Calls @fn with the variable's address when it goes out of scope. */
#define __cleanup(fn) __attribute__((cleanup(fn)))
#define __cleanup_free __cleanup(free_pointee)
#define __cleanup_close __cleanup(close_pointee)

static inline void free_pointee(void *pointer)
{
	free(*(void **)pointer);
}

static inline void close_pointee(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

/* Evaluates to -1, 0 or 1 if @a is less than, equal to or greater than @b, for qsort(). */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#endif
