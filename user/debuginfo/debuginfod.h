/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Downloads files from debuginfod servers. Does nothing unless DEBUGINFOD_URLS is set. */
#ifndef DEBUGINFO_DEBUGINFOD_H
#define DEBUGINFO_DEBUGINFOD_H

#include "base/base.h"

/*
 * Fetches the executable if @needs_code, or else the debug file, for the hexadecimal @build_id.
 * Returns its path in the client's cache, which the caller frees, or NULL.
 */
char *debuginfod_fetch_file(const char *build_id, bool needs_code);

/*
 * Fetches the source file @source_path for the hexadecimal @build_id. Returns its path in the
 * client's cache, which the caller frees, or NULL.
 */
char *debuginfod_fetch_source(const char *build_id, const char *source_path);

#endif
