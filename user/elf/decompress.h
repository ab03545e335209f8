/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decompression of kernel images, kernel modules, .gnu_debugdata and debug sections. */
#ifndef ELF_DECOMPRESS_H
#define ELF_DECOMPRESS_H

#include "base/base.h"

/*
 * Decompresses the @size bytes of gzip, xz or zstd data at @data into a new memfd. Returns its
 * descriptor, or -1 if the format is unknown, the data is corrupt or the output exceeds @max_size
 * bytes.
 */
int decompress_to_memfd(const void *data, size_t size, size_t max_size);

/*
 * Decompresses the @size bytes at @data into @out. @compression_type is the ch_type of the
 * section's compression header. Returns false unless the output is exactly @decompressed_size
 * bytes.
 */
bool decompress_section(u32 compression_type, void *out, size_t decompressed_size, const void *data,
			size_t size);

#endif
