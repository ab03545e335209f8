/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Coverage of a requested date range by a profile. */
#ifndef PROFILE_COVERAGE_H
#define PROFILE_COVERAGE_H

#include "base/time_parse.h"
#include "profile/profile.h"

/*
 * Adds a warning for the unrecorded time in @range, to which @profile has been cropped. If only
 * the start of @range is given, it ends at @now.
 */
void coverage_warn_unrecorded(struct profile *profile, struct date_range range, u64 now);

#endif
