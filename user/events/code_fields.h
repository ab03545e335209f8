/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The fields of a tracepoint that hold addresses of kernel code. */
#ifndef EVENTS_CODE_FIELDS_H
#define EVENTS_CODE_FIELDS_H

#include "base/base.h"
#include "uapi/kflame.h"

/*
 * Stores in @offsets, which must be zeroed, the offsets of the fields that the tracefs @format
 * prints with %ps or %pS.
 */
void code_fields_find(const char *format, u16 offsets[KFLAME_MAX_CODE_FIELDS]);

#endif
