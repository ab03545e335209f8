/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Checks of the kernel, its headers, DKMS, module signing and lockdown. */
#ifndef DOCTOR_INSTALLATION_H
#define DOCTOR_INSTALLATION_H

#include "doctor/check_results.h"

/*
 * Checks the prerequisites for building and loading the module, and appends to @results. If the
 * module is @loaded, a missing prerequisite is only a warning.
 */
void installation_check(check_results *results, bool loaded);

#endif
