/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes the metrics of a benchmark as a text table, CSV, JSON or an SVG plot. */
#ifndef OVERHEAD_RESULTS_H
#define OVERHEAD_RESULTS_H

#include <stdio.h>

#include "overhead/benchmark.h"

void results_write_text(FILE *out, const struct benchmark *benchmark);
void results_write_csv(FILE *out, const struct benchmark *benchmark);
void results_write_json(FILE *out, const struct benchmark *benchmark);
void results_write_plot(FILE *out, const struct benchmark *benchmark);

#endif
