// SPDX-License-Identifier: GPL-2.0-or-later
/* Formats the command, targets and machine of a session as profile metadata. */
#include "capture/metadata.h"

#include <stdio.h>
#include <sys/utsname.h>

#include "base/text.h"

#define SHELL_SAFE_CHARS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_"

/* Returns the arguments of @command as one allocated string, quoted for a shell. */
static char *quote_command(char *const *command)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		xmalloc_failed(BUFSIZ);
	for (char *const *arg = command; *arg; arg++) {
		const char *quote = **arg && !(*arg)[strspn(*arg, SHELL_SAFE_CHARS)] ? "" : "'";

		fprintf(out, "%s%s", arg == command ? "" : " ", quote);
		for (const char *c = *arg; *c; c++) {
			if (*c == '\'')
				fputs("'\\'", out);
			fputc(*c, out);
		}
		fputs(quote, out);
	}
	fclose(out);
	return text;
}

static void append_ids(char **text, const char *singular, const char *plural,
		       const struct id_list *list)
{
	array_for_each(id, &list->ids) {
		if (id == list->ids.items)
			text_append(text, "%s %u", list->ids.count == 1 ? singular : plural, *id);
		else
			text_append(text, ",%u", *id);
	}
}

char *metadata_format_target(const struct capture_settings *settings, char *const *command)
{
	char *text = settings->children ? quote_command(command) :
					  xstrdup(settings->all_tasks ? "all processes" : "");

	append_ids(&text, "process", "processes", &settings->pids);
	if (settings->descendants)
		text_append(&text, " with descendants");
	if (settings->pids.ids.count && settings->tids.ids.count)
		text_append(&text, " and ");
	append_ids(&text, "thread", "threads", &settings->tids);
	array_for_each(cgroup, &settings->cgroups)
		text_append(&text, "%scgroup %s", *text ? " and " : "", *cgroup);
	append_ids(&text, " on CPU", " on CPUs", &settings->cpus);
	return text;
}

static char *describe_cpu(void)
{
	FILE *in = fopen("/proc/cpuinfo", "re");
	char line[256], model[sizeof(line)] = "unknown";

	while (in && fgets(line, sizeof(line), in))
		if (sscanf(line, "model name : %255[^\n]", model) == 1)
			break;
	if (in)
		fclose(in);
	return xasprintf("%s, %ld online", model, sysconf(_SC_NPROCESSORS_ONLN));
}

/* Sets the metadata @key to @text unless that is empty, and frees @text. */
static void set_nonempty_metadata(struct profile *profile, const char *key, char *text)
{
	if (*text)
		profile_set_metadata(profile, key, text);
	free(text);
}

void metadata_add_session(struct profile *profile, const struct capture_settings *settings,
			  char *const *command)
{
	struct utsname system;

	uname(&system);
	set_nonempty_metadata(profile, "command", quote_command(command));
	set_nonempty_metadata(profile, "target", metadata_format_target(settings, command));
	set_nonempty_metadata(
		profile, "kernel",
		xasprintf("%s %s %s", system.sysname, system.release, system.machine));
	set_nonempty_metadata(profile, "cpu", describe_cpu());
	profile_set_metadata(profile, "host", system.nodename);
	profile_set_metadata(profile, "unwinder",
			     settings->frame_pointers ? "frame pointers" : "tables");
}
