/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Parser for the --push-credentials file. */
#ifndef DAEMON_PUSH_CREDENTIALS_H
#define DAEMON_PUSH_CREDENTIALS_H

#include "base/base.h"

/*
 * Reads USER:PASSWORD or a bearer token from @path, and sets @is_token accordingly. Returns an
 * allocated string, or NULL. Error messages never include the contents of the file.
 */
char *credentials_read(const char *path, bool *is_token);

#endif
