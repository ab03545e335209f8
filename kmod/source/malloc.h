/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lookup of addresses in libkflame-malloc.so, so that other sources can exclude its page faults. */
#ifndef KF_SOURCE_MALLOC_H
#define KF_SOURCE_MALLOC_H

#include "session.h"

bool __kf_malloc_library_contains(struct kf_session *session, unsigned long address);

/*
 * Return whether @address of the current task is in the code or the initialized data of
 * libkflame-malloc.so. Preemption must be disabled.
 */
static inline bool kf_malloc_library_contains(struct kf_session *session, unsigned long address)
{
	return IS_ENABLED(CONFIG_UPROBES) && unlikely(session->malloc_library) &&
	       __kf_malloc_library_contains(session, address);
}

#endif
