// SPDX-License-Identifier: GPL-2.0-or-later
/* Writes text with XML escapes. */
#include "views/xml.h"

#include "base/text.h"

static const char *const entities[UINT8_MAX + 1] = {
	['<'] = "&lt;",
	['>'] = "&gt;",
	['&'] = "&amp;",
	['"'] = "&quot;",
};

void xml_put_escaped(FILE *out, const char *text, size_t length, bool ascii)
{
	const char *end = text + length;
	u8 escaped_bits = ascii ? 0x80 : 0;

	while (text < end) {
		const char *start = text;
		wchar_t code_point;

		while (text < end && !entities[(u8)*text] && !(*text & escaped_bits))
			text++;
		fwrite_unlocked(start, 1, text - start, out);
		if (text == end)
			break;
		if (*text & escaped_bits) {
			text += mbtowc(&code_point, text, end - text);
			fprintf(out, "&#%u;", (u32)code_point);
		} else {
			fputs_unlocked(entities[(u8)*text++], out);
		}
	}
}

void xml_put_text(FILE *out, const char *text, bool ascii)
{
	__cleanup_free char *printable = text_escape_unprintable(text);

	xml_put_escaped(out, printable, strlen(printable), ascii);
}
