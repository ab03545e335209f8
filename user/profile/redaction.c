// SPDX-License-Identifier: GPL-2.0-or-later
/* Removes command arguments from the metadata of a profile. */
#include "profile/redaction.h"

#include <fnmatch.h>

/* Returns the length of the first argument of @command, which is quoted for a shell. */
static int get_program_length(const char *command)
{
	bool quoted = false;
	int length = 0;

	for (; command[length] && (quoted || command[length] != ' '); length++) {
		if (command[length] == '\'')
			quoted = !quoted;
		else if (!quoted && command[length] == '\\' && command[length + 1])
			length++;
	}
	return quoted ? (int)strcspn(command, " ") : length;
}

/*
 * Returns whether @target, which is not the recorded command, is a description without arguments.
 */
static bool is_target_description(const char *target)
{
	static const char *const patterns[] = { "all processes*",   "process [0-9]*",
						"processes [0-9]*", "thread [0-9]*",
						"threads [0-9]*",   "cgroup *" };

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++) {
		if (!fnmatch(patterns[i], target, 0))
			return true;
	}
	return fnmatch("*[!a-z ]*", target, 0) == FNM_NOMATCH;
}

static bool has_key(const struct profile *profile, const struct metadata_entry *entry,
		    const char *key)
{
	return !strcmp(profile_get_string(profile, entry->key), key);
}

static void strip_arguments(struct profile *profile, struct metadata_entry *entry)
{
	const char *command = profile_get_string(profile, entry->value);
	__cleanup_free char *program = xstrndup(command, get_program_length(command));

	entry->value = strtab_intern(&profile->strings, program);
}

void profile_redact_arguments(struct profile *profile)
{
	u32 command = 0;

	/* The recorder sets "command" first, and an equal "target" if it samples that command. */
	array_for_each(entry, &profile->metadata) {
		if (has_key(profile, entry, "command")) {
			command = entry->value;
			strip_arguments(profile, entry);
		} else if (has_key(profile, entry, "target") &&
			   (entry->value == command ||
			    !is_target_description(profile_get_string(profile, entry->value)))) {
			strip_arguments(profile, entry);
		}
	}
}
