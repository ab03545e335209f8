/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The entry point of the continuous profiling daemon. */
#ifndef DAEMON_DAEMON_H
#define DAEMON_DAEMON_H

#include "daemon/settings.h"

/* Runs the daemon until SIGTERM or SIGINT. Returns 0, or -1 with an error. */
int daemon_run(const struct daemon_settings *settings);

#endif
