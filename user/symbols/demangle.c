// SPDX-License-Identifier: GPL-2.0-or-later
/* Demangles symbols with libiberty, with a limit on the output size. */
#include <setjmp.h>

#include "base/array.h"
#include "symbols/demangle.h"

#include <libiberty/demangle.h>

/* Back references let a short symbol expand to a name of any length. */
#define MAX_NAME_SIZE 65536

typedef int demangler_fn(const char *name, int options, demangle_callbackref callback,
			 void *context);

struct demangle_output {
	ARRAY(char) text;
	jmp_buf on_overflow;
};

static void append_output(const char *text, size_t length, void *context)
{
	struct demangle_output *output = context;

	if (output->text.count + length > MAX_NAME_SIZE)
		longjmp(output->on_overflow, 1);
	array_reserve(&output->text, length + 1);
	memcpy(output->text.items + output->text.count, text, length);
	output->text.count += length;
	output->text.items[output->text.count] = '\0';
}

static bool try_demangler(demangler_fn *demangler, const char *name, struct demangle_output *output)
{
	output->text.count = 0;
	if (setjmp(output->on_overflow))
		return false;
	return demangler(name, DMGL_NO_OPTS, append_output, output) && output->text.count;
}

char *demangle_symbol(const char *name)
{
	char *symbol __cleanup_free = xstrndup(name, strcspn(name, "@"));
	const char *suffix = name + strlen(symbol);
	struct demangle_output output = {};
	char *result;

	/* Try Rust first: its legacy symbols are also valid C++ symbols. */
	if (try_demangler(rust_demangle_callback, symbol, &output) ||
	    try_demangler(cplus_demangle_v3_callback, symbol, &output))
		result = concat(output.text.items, suffix, NULL);
	else
		result = xstrdup(name);
	array_deinit(&output.text);
	return result;
}

u32 demangle_intern(struct strtab *strings, const char *name)
{
	/* Every mangled name starts with an underscore. */
	__cleanup_free char *demangled = *name == '_' ? demangle_symbol(name) : NULL;

	return strtab_intern(strings, demangled ?: name);
}
