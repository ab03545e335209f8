/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Streaming decompression of gzip, zstd and xz, including concatenated streams. */
#ifndef FORMATS_DECOMPRESSOR_H
#define FORMATS_DECOMPRESSOR_H

#include "base/cursor.h"

struct decompressor;

/*
 * Creates a decompressor for @fd, which the caller continues to own. @head holds the bytes already
 * read from @fd, and is copied. Returns NULL if @head does not start with the magic number of a
 * supported format.
 */
struct decompressor *decompressor_create(int fd, struct cursor head);
void decompressor_destroy(struct decompressor *decompressor);

const char *decompressor_get_format_name(const struct decompressor *decompressor);

/*
 * Reads up to @size decompressed bytes into @buffer. Returns their number, 0 at EOF, or -1 with
 * errno set. Corrupt or truncated data sets errno to EBADMSG.
 */
ssize_t decompressor_read(struct decompressor *decompressor, void *buffer, size_t size);

#endif
