/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The results of kflame doctor's checks, and their text and JSON output. */
#ifndef DOCTOR_CHECK_RESULTS_H
#define DOCTOR_CHECK_RESULTS_H

#include <stdio.h>

#include "base/array.h"

enum check_status {
	CHECK_OK,
	CHECK_SKIPPED, /* an earlier check failed */
	CHECK_WARNING, /* profiling works, but is limited or may stop working */
	CHECK_FAILED,
};

struct check_result {
	const char *check; /* name of the check; not copied */
	enum check_status status;
	char *text;
	char *remedy; /* how to fix the problem, or NULL */
};

typedef ARRAY(struct check_result) check_results;

void check_results_deinit(check_results *results);
/* Appends the result of @check, with a message formatted from @format. */
void check_results_add(check_results *results, const char *check, enum check_status status,
		       const char *format, ...) __printf(4, 5);
/* Sets the remedy of the most recently added result. */
void check_results_set_remedy(check_results *results, const char *format, ...) __printf(2, 3);

bool check_results_have_failure(const check_results *results);
void check_results_print(FILE *out, const check_results *results);
void check_results_print_json(FILE *out, const check_results *results);

#endif
