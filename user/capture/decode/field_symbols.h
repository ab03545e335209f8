/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Symbolizes the kernel addresses in a tracepoint's fields: see profile/field_symbol.h. */
#ifndef CAPTURE_DECODE_FIELD_SYMBOLS_H
#define CAPTURE_DECODE_FIELD_SYMBOLS_H

#include "capture/decode/frame_resolver.h"
#include "uapi/kflame.h"

/*
 * Adds the data of @record to the profile, and returns the value for a sample's @fields. The raw
 * frames at @offsets, the code_fields of struct kflame_counter, are replaced with symbols.
 */
u32 field_symbols_add_fields(struct frame_resolver *resolver, const struct kflame_fields *record,
			     const u16 offsets[KFLAME_MAX_CODE_FIELDS]);

#endif
