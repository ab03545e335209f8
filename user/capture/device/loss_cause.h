/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Records why samples were lost, if a larger ring would not have prevented it. */
#ifndef CAPTURE_DEVICE_LOSS_CAUSE_H
#define CAPTURE_DEVICE_LOSS_CAUSE_H

#include "capture/device/rings.h"
#include "events/event_spec.h"
#include "profile/profile.h"

/*
 * Sets METADATA_LOSS_CAUSE in @profile if the final counters in @rings show that one of @events
 * skipped samples.
 */
void loss_cause_record(struct profile *profile, const struct event_list *events,
		       const struct rings *rings);

#endif
