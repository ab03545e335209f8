/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Signatures of formats that kflame does not read, so that an error can name them. */
#ifndef FORMATS_FOREIGN_FORMAT_H
#define FORMATS_FOREIGN_FORMAT_H

#include "base/cursor.h"

struct foreign_format {
	const char *name; /* noun phrase that completes the message "it is ..." */
	const char *advice; /* how to get a supported format, or NULL */
	bool is_wide_text; /* UTF-16 or UTF-32 text, detected by its byte order mark */
};

/* Returns the format whose magic number is in @head, the start of the input, or NULL. */
const struct foreign_format *foreign_format_find_binary(struct cursor head);
/* Returns the first format whose pattern matches one of the first lines of @head, or NULL. */
const struct foreign_format *foreign_format_find_text(struct cursor head);

#endif
