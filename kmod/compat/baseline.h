/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Fails the build on a kernel that is too old. Kbuild.include compiles this before any object. */
#ifndef KF_COMPAT_BASELINE_H
#define KF_COMPAT_BASELINE_H

#include "compat/have.h"

/* Interrupts read user memory, which requires a fixed address limit. */
#if defined(CONFIG_X86) && defined(HAVE_SET_FS)
#error "kflame requires Linux 5.10 or later on x86-64: this kernel still has set_fs()"
#endif

/*
 * The arm64 code has no fallbacks for older kernels. The newest interface that it uses was added in
 * the same release as the maple tree.
 */
#if defined(CONFIG_ARM64) && !defined(HAVE_MAPLE_TREE)
#error "kflame requires Linux 6.1 or later on arm64: this kernel has no maple tree"
#endif

#endif
