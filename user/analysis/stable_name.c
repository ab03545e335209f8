// SPDX-License-Identifier: GPL-2.0-or-later
/* Removal of the build-specific suffixes of function names. */
#include "analysis/stable_name.h"

#include <ctype.h>

#include "base/base.h"

#define HEX_DIGITS "0123456789abcdef"
#define RUST_HASH_PREFIX "::h"
#define RUST_HASH_DIGITS 16

static const char *const clone_suffixes[] = {
	"isra", "constprop", "part",	    "cold",    "lto_priv", "localalias",
	"llvm", "__uniq",    "specialized", "_omp_fn", "__part",   "clone",
};

/* Returns the length of a suffix such as ".isra.0" at the start of @text, or 0. */
static size_t get_clone_suffix_length(const char *text)
{
	for (size_t i = 0; text[0] == '.' && i < ARRAY_SIZE(clone_suffixes); i++) {
		size_t length = 1 + strlen(clone_suffixes[i]);

		if (strncmp(text + 1, clone_suffixes[i], length - 1))
			continue;
		while (text[length] == '.' && isdigit((u8)text[length + 1]))
			length += 1 + strspn(text + length + 1, "0123456789");
		if (!text[length] || text[length] == '.')
			return length;
	}
	return 0;
}

static void strip_clone_suffixes(char *name)
{
	char *clone = strstr(name, " [clone .");

	if (clone)
		*clone = '\0';
	for (char *dot = name; *dot && (dot = strchr(dot + 1, '.'));) {
		char *end = dot;

		for (size_t length; (length = get_clone_suffix_length(end));)
			end += length;
		if (!*end)
			*dot = '\0';
		else if (end > dot)
			dot = end - 1;
	}
}

/* Removes a trailing @prefix that is followed by at least @min_digits hexadecimal digits. */
static void strip_hex_suffix(char *name, const char *prefix, size_t min_digits)
{
	char *end = name + strlen(name), *start = end;
	size_t length = strlen(prefix);

	while (start > name && strchr(HEX_DIGITS, start[-1]))
		start--;
	if ((size_t)(end - start) >= min_digits && (size_t)(start - name) > length &&
	    !memcmp(start - length, prefix, length))
		*(start - length) = '\0';
}

char *get_stable_name(const char *name)
{
	char *copy;

	if (!strncmp(name, "0x", 2) && name[2] && !name[2 + strspn(name + 2, HEX_DIGITS)])
		return xstrdup("0x...");
	copy = xstrdup(name);
	strip_hex_suffix(copy, "+0x", 1);
	strip_clone_suffixes(copy);
	strip_hex_suffix(copy, RUST_HASH_PREFIX, RUST_HASH_DIGITS);
	return copy;
}
