/* SPDX-License-Identifier: GPL-2.0-or-later */
/* BUILD_ID_SIZE_MAX, for kernels without <linux/buildid.h>. */
#ifndef KF_COMPAT_BUILDID_H
#define KF_COMPAT_BUILDID_H

#include "compat/have.h"

#ifdef HAVE_BUILDID_HEADER /* 5.12 */
#include <linux/buildid.h>
#else
#define BUILD_ID_SIZE_MAX 20
#endif

#endif
