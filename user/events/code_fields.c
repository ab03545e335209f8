// SPDX-License-Identifier: GPL-2.0-or-later
/* Scans a tracepoint's print format for fields that are printed as kernel symbols. */
#include "events/code_fields.h"

#include <event-parse.h>

#define CONVERSIONS "%cdiopsuxX"

/*
 * Returns whether @conversion, which points past the flags, width and precision, is %ps or %pS, or
 * their older forms %pf and %pF.
 */
static bool is_symbol_conversion(const char *conversion)
{
	return conversion[0] == 'p' && conversion[1] && strchr("sSfF", conversion[1]);
}

/* Returns the offset of the pointer-sized field that @argument names, ignoring casts, or 0. */
static u16 get_field_offset(struct tep_event *event, const struct tep_print_arg *argument)
{
	const struct tep_format_field *field;

	while (argument->type == TEP_PRINT_TYPE)
		argument = argument->typecast.item;
	if (argument->type != TEP_PRINT_FIELD)
		return 0;
	field = tep_find_field(event, argument->field.name);
	return field && field->size == sizeof(u64) && field->offset < KFLAME_MAX_FIELDS ?
		       field->offset :
		       0;
}

static void add_offset(u16 offsets[KFLAME_MAX_CODE_FIELDS], u16 offset)
{
	for (size_t i = 0; i < KFLAME_MAX_CODE_FIELDS; i++) {
		if (!offsets[i] || offsets[i] == offset) {
			offsets[i] = offset;
			return;
		}
	}
}

static void scan_print_format(struct tep_event *event, u16 offsets[KFLAME_MAX_CODE_FIELDS])
{
	const struct tep_print_arg *argument = event->print_fmt.args;
	const char *text = event->print_fmt.format ?: "";

	while (argument && (text = strchr(text, '%'))) {
		/* A width or precision of '*' consumes an argument. */
		for (text++; *text && !strchr(CONVERSIONS, *text); text++) {
			if (*text == '*' && argument->next)
				argument = argument->next;
		}
		if (!*text)
			return;
		if (is_symbol_conversion(text))
			add_offset(offsets, get_field_offset(event, argument));
		if (*text++ != '%')
			argument = argument->next;
	}
}

void code_fields_find(const char *format, u16 offsets[KFLAME_MAX_CODE_FIELDS])
{
	const char *conversion = format;
	struct tep_event *event = NULL;
	struct tep_handle *tep;

	/* Most formats have no such conversion, and need not be parsed. */
	while ((conversion = strchr(conversion, '%')) &&
	       !is_symbol_conversion(conversion + 1 + strspn(conversion + 1, "-0123456789")))
		conversion++;
	if (!conversion)
		return;
	tep = tep_alloc();
	if (!tep)
		xmalloc_failed(0);
	tep_set_loglevel(TEP_LOG_NONE);
	tep_set_long_size(tep, sizeof(u64));
	if (!tep_parse_format(tep, &event, format, strlen(format), "kflame"))
		scan_print_format(event, offsets);
	tep_free(tep);
}
