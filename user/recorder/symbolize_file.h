/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Adds debug data to an existing recording, as the recorder does at the end of a run. */
#ifndef RECORDER_SYMBOLIZE_FILE_H
#define RECORDER_SYMBOLIZE_FILE_H

#include "debuginfo/file_search.h"

/*
 * Reads the recording at @input_path, adds the names and lines that @search finds, prints their
 * counts, and writes the result to @output_path. "-" is standard input or output. A NULL
 * @output_path replaces the input, if anything was added. Returns 0 or -1.
 */
int symbolize_file(const char *input_path, const char *output_path,
		   const struct file_search *search);

#endif
