// SPDX-License-Identifier: GPL-2.0-or-later
/* The table of input formats, format detection, and the steps common to all readers. */
#include "formats/format.h"

#include <errno.h>
#include <stdio.h>

#include "base/error.h"
#include "formats/text/folded_line.h"
#include "profile/interval.h"

/* Probed in this order, so formats with a magic number come first. */
static const struct format_reader *const formats[] = {
	&recording_format, &perf_format,   &pprof_format,  &bpftrace_format,
	&bcc_format,	   &script_format, &folded_format,
};

static bool is_text(struct cursor head)
{
	return !memchr(head.position, '\0', MIN(cursor_get_remaining(&head), BUFSIZ));
}

/* Returns the first decompressed bytes of @input. */
static struct cursor read_head(struct input *input)
{
	struct cursor head;

	input_start_decompression(input);
	head = input_peek(input, FORMAT_HEAD_SIZE);
	head.end = head.position + MIN(cursor_get_remaining(&head), FORMAT_HEAD_SIZE);
	return head;
}

/* Returns the format of @head, or NULL. The slow probes of text formats require @probes_text. */
static const struct format_reader *detect_format(struct cursor head, bool probes_text)
{
	for (size_t i = 0; cursor_get_remaining(&head) && i < ARRAY_SIZE(formats); i++) {
		if ((!formats[i]->is_text || (probes_text && is_text(head))) &&
		    formats[i]->probe(head))
			return formats[i];
	}
	return NULL;
}

static int report_unknown_format(struct cursor head)
{
	const struct foreign_format *foreign = foreign_format_find_binary(head);

	if (!cursor_get_remaining(&head))
		return fail("it is empty");
	if (!foreign && is_text(head))
		foreign = foreign_format_find_text(head);
	if (foreign)
		return fail("it is %s, which kflame does not read%s%s", foreign->name,
			    foreign->advice ? ": " : "", foreign->advice ?: "");
	if (!is_text(head))
		return fail(
			"it is not a kflame recording, perf.data, pprof or stacks in UTF-8 text");
	return fail(
		"its format is unknown: it is not the text of perf script, bpftrace or bcc, and line %llu is not " FOLDED_LINE_DESCRIPTION
		"; --one-weight reads it as folded stacks regardless",
		folded_find_first_mismatch(head));
}

const struct format_reader *format_identify_binary(int fd)
{
	struct input input __cleanup(input_deinit);

	input_init(&input, fd);
	return lseek(fd, 0, SEEK_SET) ? NULL : detect_format(read_head(&input), false);
}

const struct foreign_format *format_identify_foreign(int fd)
{
	struct input input __cleanup(input_deinit);
	const struct foreign_format *foreign;
	struct cursor head;

	input_init(&input, fd);
	if (lseek(fd, 0, SEEK_SET))
		return NULL;
	head = read_head(&input);
	foreign = foreign_format_find_binary(head);
	return foreign && !detect_format(head, true) ? foreign : NULL;
}

static int read_input(struct input *input, struct profile *profile)
{
	struct cursor head = read_head(input);
	const struct format_reader *format = detect_format(head, true);

	/* --one-weight and --two-weights force unrecognized text to be read as folded stacks. */
	if (!format && input->options.folded_weight_count && cursor_get_remaining(&head) &&
	    is_text(head))
		format = &folded_format;
	if (!format)
		return report_unknown_format(head);
	if (format->read(input, profile))
		return -1;
	profile_classify_samples(profile);
	if (format != &recording_format)
		profile_widen_window(profile);
	if (!format->stores_event_totals)
		profile_count_triggered(profile);
	profile_set_metadata(profile, "format", format->name);
	return 0;
}

int format_check_weights(const struct profile *profile)
{
	u64 totals[MAX_EVENTS] = {};

	array_for_each(sample, &profile->samples) {
		u64 *total = &totals[sample->event];

		if (ckd_add(total, *total, sample->weight))
			return fail("the sum of its weights overflows 64 bits");
	}
	return 0;
}

int format_read_with(int fd, struct profile *profile, struct read_options options)
{
	struct input input __cleanup(input_deinit);
	int result;

	input_init(&input, fd);
	input.options = options;
	result = read_input(&input, profile);
	if (input.decompressor && input.error == EBADMSG)
		return fail("its %s data is corrupt or truncated",
			    decompressor_get_format_name(input.decompressor));
	if (input.error) {
		errno = input.error;
		return fail("%m");
	}
	return result ?: format_check_weights(profile);
}

int format_read(int fd, struct profile *profile)
{
	return format_read_with(fd, profile, (struct read_options){});
}
