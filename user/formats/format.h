/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Input formats: detection by content, and reading into a profile. */
#ifndef FORMATS_FORMAT_H
#define FORMATS_FORMAT_H

#include "formats/foreign_format.h"
#include "formats/input.h"
#include "profile/profile.h"

#define FORMAT_HEAD_SIZE (256 * 1024UL)

struct format_reader {
	const char *name;
	/*
	 * Returns whether the input has this format. @head is its first FORMAT_HEAD_SIZE bytes, or
	 * all of it if it is shorter.
	 */
	bool (*probe)(struct cursor head);
	/* Reads @input into @profile. Returns 0, or -1 with an error set. */
	int (*read)(struct input *input, struct profile *profile);
	bool is_text; /* not probed if the input starts with binary data */
	bool stores_event_totals; /* if false, event totals are computed from the samples */
};

/* The readers, in the order in which the table in format.c probes them. */
extern const struct format_reader recording_format;
extern const struct format_reader perf_format;
extern const struct format_reader pprof_format;
extern const struct format_reader bpftrace_format;
extern const struct format_reader bcc_format;
extern const struct format_reader script_format;
extern const struct format_reader folded_format;

/*
 * Returns the binary format of the regular file @fd, which may be compressed, or NULL if it is text
 * or unknown. Changes the file offset.
 */
const struct format_reader *format_identify_binary(int fd);
/*
 * Returns the unsupported binary format of the regular file @fd, or NULL if it has a supported
 * format or no known magic number. Changes the file offset.
 */
const struct foreign_format *format_identify_foreign(int fd);

/*
 * Reads @fd to EOF into the empty @profile, and sets the metadata key "format". Returns 0, or -1
 * with an error set.
 */
int format_read(int fd, struct profile *profile);
/* Reads @fd like format_read(), with the given @options. */
int format_read_with(int fd, struct profile *profile, struct read_options options);

/*
 * Checks that each event's total weight fits in 64 bits, so that views can sum weights without
 * overflow checks. Returns 0, or -1 with an error set.
 */
int format_check_weights(const struct profile *profile);

#endif
