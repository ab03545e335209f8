// SPDX-License-Identifier: GPL-2.0-or-later
/* Fuzzes the parser of event lists, with the mock sysfs tree at $KFLAME_SYSFS. */
#include "events/event_spec.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct event_list list __cleanup(event_list_deinit) = { .sysfs = getenv("KFLAME_SYSFS") };
	__cleanup_free char *text = xmemdup(data, size, size + 1);

	/* Skip inputs that would make the parser open files outside the mock tree. */
	if (!strstr(text, "uprobe:/") && !strstr(text, ".."))
		event_list_parse(&list, text);
	return 0;
}
