/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The checks of kflame doctor. */
#ifndef DOCTOR_DOCTOR_H
#define DOCTOR_DOCTOR_H

#include "capture/capture.h"
#include "doctor/check_results.h"

/* Runs all checks and appends to @results. The last profiles a child process with @settings. */
void doctor_run_checks(check_results *results, const struct capture_settings *settings);

#endif
