/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Formats the fields of tracepoint samples as the kernel would print them. */
#ifndef FORMATS_TEXT_TRACEPOINT_FIELDS_H
#define FORMATS_TEXT_TRACEPOINT_FIELDS_H

#include "profile/profile.h"

/* A zeroed struct is empty. */
struct field_printer {
	char *texts[MAX_EVENTS]; /* per event: consecutive NUL-terminated strings, or NULL */
	size_t read_offsets[MAX_EVENTS]; /* per event: offset of the next string in @texts */
};

/*
 * Formats the fields of all samples of @profile. @order lists the sample indexes in output order.
 * Returns 0, or -1 with an error.
 */
int field_printer_format_all(struct field_printer *printer, const struct profile *profile,
			     const size_t *order);
void field_printer_deinit(struct field_printer *printer);

/*
 * Returns the formatted fields of @sample, or "" if formatting failed. Call it once for each sample
 * that has fields, in the order given to field_printer_format_all().
 */
const char *field_printer_get_next(struct field_printer *printer, const struct sample *sample);

#endif
