/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Formatting of one system call as a line of text or JSON. */
#ifndef VIEWS_EVENTS_SYSCALL_FORMAT_H
#define VIEWS_EVENTS_SYSCALL_FORMAT_H

#include <stdio.h>

#include "profile/profile.h"
#include "uapi/kflame_fields.h"

/* The properties of a system call that follow from its architecture and number. */
struct syscall_info {
	char *name;
	const char *argument_types; /* result of syscall_get_argument_types() */
	bool returns_address;
	bool is_selected; /* matches syscall_options.name_list */
};

static inline bool syscall_has_failed(const struct kflame_syscall *record)
{
	return record->result < 0 && record->result >= -4095;
}

/*
 * Writes the system call in @sample to @out as one line of text. @record is a copy of the sample's
 * fields, without the strings that follow them.
 */
void syscall_write_text(FILE *out, const struct profile *profile, const struct sample *sample,
			const struct kflame_syscall *record, const struct syscall_info *info);
/* Like syscall_write_text(), but writes one line of JSON. */
void syscall_write_json(FILE *out, const struct profile *profile, const struct sample *sample,
			const struct kflame_syscall *record, const struct syscall_info *info);

#endif
