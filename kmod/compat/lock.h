/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Availability of the lock contention tracepoints. */
#ifndef KF_COMPAT_LOCK_H
#define KF_COMPAT_LOCK_H

#include "compat/have.h"

#ifdef HAVE_CONTENTION_TRACEPOINTS /* 5.19 */
#define KF_HAS_LOCK_TRACEPOINTS 1
#else
#define KF_HAS_LOCK_TRACEPOINTS 0
#endif

#endif
