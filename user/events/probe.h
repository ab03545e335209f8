/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Dynamic probe events: "kprobe:FUNCTION[+OFFSET]", "uprobe:PATH:FUNCTION[+OFFSET]" and
 * "uprobe:PATH:0xOFFSET".
 */
#ifndef EVENTS_PROBE_H
#define EVENTS_PROBE_H

#include "events/event_spec.h"

/*
 * Adds the kprobe or uprobe @name to @list. Returns 0, 1 if @name is not a probe, or -1 with an
 * error set.
 */
int probe_parse(struct event_list *list, const char *name);

#endif
