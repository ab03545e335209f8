/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The view of kflame io: block request latency by disk and operation, and by issuer. */
#ifndef VIEWS_EVENTS_BLOCK_IO_H
#define VIEWS_EVENTS_BLOCK_IO_H

#include "views/table.h"

struct block_io_options {
	struct table_options table;
	const char *disk; /* name of the only disk to show, or NULL for all */
	const char *disk_error; /* why @disk is not a disk of this machine, or NULL if it is one */
	bool includes_queue_time; /* latency includes the time queued before issue to the device */
};

/*
 * Writes to @out a latency histogram for each disk and operation, and a table of issuers. Returns
 * 0, or -1 if @selection has no block event, or if no request matches and @options->disk_error is
 * set.
 */
int block_io_write(FILE *out, const struct selection *selection,
		   const struct block_io_options *options);

#endif
