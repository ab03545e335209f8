/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Detects irqs-off skid: a timer that expires while interrupts are disabled is delayed, so its
 * sample is attributed to the code that re-enables them.
 */
#ifndef CAPTURE_DECODE_IRQS_OFF_SKID_H
#define CAPTURE_DECODE_IRQS_OFF_SKID_H

#include "capture/decode/frame_resolver.h"
#include "profile/quality.h"

/* Returns an allocated notice if @sample_counts shows significant skid, or else NULL. */
char *irqs_off_skid_describe(const struct frame_resolver *resolver,
			     const struct sample_counts *sample_counts);

#endif
