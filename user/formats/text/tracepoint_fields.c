// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Formats tracepoint fields with libtraceevent. It does not validate format descriptions, which
 * come from an untrusted file, so each event is formatted in a worker process.
 */
#include "formats/text/tracepoint_fields.h"

#include <event-parse.h>

#include "base/error.h"
#include "debuginfo/worker_pool.h"
#include "profile/field_symbol.h"

/* A dynamic field may start anywhere in the first 64 KiB, and be up to 64 KiB long. */
#define PADDED_SIZE (2U << 16)

struct format_context {
	struct field_printer *printer;
	const struct profile *profile;
	const size_t *order;
	u8 event_ids[MAX_EVENTS]; /* indexed by job */
};

static bool has_fields_in_bounds(const struct tep_event *event)
{
	for (const struct tep_format_field *field = event->format.fields; field;
	     field = field->next)
		if ((u64)(u32)field->offset + (u32)field->size > PADDED_SIZE / 2)
			return false;
	return true;
}

/* The fields of the sample that is being formatted, followed by zeros. */
static char padded_fields[PADDED_SIZE + 1];

/*
 * A tep_func_resolver_t: returns the name that the struct field_symbol in @address refers to, and
 * subtracts its function offset from @address. Returns NULL if @address is not one.
 */
static char *resolve_symbol(void *context, unsigned long long *address, char **module)
{
	struct field_symbol symbol;

	memcpy(&symbol, address, sizeof(symbol));
	if (symbol.tag != FIELD_SYMBOL_TAG)
		return NULL;
	*address -= symbol.function_offset;
	return padded_fields + symbol.name_offset;
}

static void print_sample(struct tep_event *event, const void *data, u32 length, FILE *out)
{
	static struct trace_seq text;
	struct tep_record record = { .data = padded_fields, .size = MIN(length, PADDED_SIZE / 2) };

	if (!text.buffer)
		trace_seq_init(&text);
	trace_seq_reset(&text);
	memcpy(padded_fields, data, record.size);
	if (tep_find_event_by_record(event->tep, &record) == event)
		tep_print_event(event->tep, &text, &record, "%s", TEP_PRINT_INFO);
	memset(padded_fields, 0, record.size);
	trace_seq_terminate(&text);
	fwrite(text.buffer, 1, strlen(text.buffer) + 1, out);
}

static void format_event_samples(void *context, size_t job_index, FILE *out)
{
	const struct format_context *formatter = context;
	const struct profile *profile = formatter->profile;
	u32 event_id = formatter->event_ids[job_index], length;
	const char *format = profile_get_string(profile, profile->events.items[event_id].format);
	struct tep_handle *tep = tep_alloc();
	struct tep_event *event = NULL;

	if (!tep)
		return;
	tep_set_loglevel(TEP_LOG_NONE);
	tep_set_long_size(tep, sizeof(u64));
	tep_set_function_resolver(tep, resolve_symbol, NULL);
	tep_parse_format(tep, &event, format, strlen(format), "kflame");
	if (event && !has_fields_in_bounds(event))
		event = NULL;
	for (size_t i = 0; event && i < profile->samples.count; i++) {
		const struct sample *sample = &profile->samples.items[formatter->order[i]];
		const void *data = profile_get_fields(profile, sample, &length);

		if (data && sample->event == event_id)
			print_sample(event, data, length, out);
	}
	tep_free(tep);
}

static void store_formatted_fields(void *context, size_t job_index, struct cursor *result)
{
	const struct format_context *formatter = context;
	size_t size = result ? cursor_get_remaining(result) : 0;
	u32 event_id = formatter->event_ids[job_index];

	if (size)
		formatter->printer->texts[event_id] = xmemdup(result->position, size, size);
	else
		print_notice("the format of %s is invalid, so its fields are omitted",
			     profile_get_event_name(formatter->profile, event_id));
}

int field_printer_format_all(struct field_printer *printer, const struct profile *profile,
			     const size_t *order)
{
	struct format_context formatter = { printer, profile, order };
	struct job_set jobs = { 0, &formatter, format_event_samples, store_formatted_fields };
	bool has_job[MAX_EVENTS] = {};

	array_for_each(sample, &profile->samples) {
		if (!sample->fields || has_job[sample->event] ||
		    !profile->events.items[sample->event].format)
			continue;
		has_job[sample->event] = true;
		formatter.event_ids[jobs.count++] = sample->event;
	}
	return jobs.count ? worker_pool_run(&jobs) : 0;
}

void field_printer_deinit(struct field_printer *printer)
{
	for (size_t i = 0; i < MAX_EVENTS; i++)
		free(printer->texts[i]);
}

const char *field_printer_get_next(struct field_printer *printer, const struct sample *sample)
{
	const char *text = printer->texts[sample->event];

	if (!text)
		return "";
	text += printer->read_offsets[sample->event];
	printer->read_offsets[sample->event] += strlen(text) + 1;
	return text;
}
