/* SPDX-License-Identifier: GPL-2.0-or-later */
/* XML text escaping. */
#ifndef VIEWS_XML_H
#define VIEWS_XML_H

#include <stdio.h>

#include "base/base.h"

/*
 * Writes @length bytes of @text to @out with XML special characters escaped. @text must already be
 * printable. If @ascii is true, non-ASCII characters are written as numeric character references.
 */
void xml_put_escaped(FILE *out, const char *text, size_t length, bool ascii);

/* Escapes the unprintable bytes of @text, and writes the result with xml_put_escaped(). */
void xml_put_text(FILE *out, const char *text, bool ascii);

#endif
