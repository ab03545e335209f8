// SPDX-License-Identifier: GPL-2.0-or-later
/* Decompresses gzip, zlib, xz and zstd data with libdeflate, liblzma and libzstd. */
#include "elf/decompress.h"

#include <libdeflate.h>
#include <lzma.h>
#include <sys/mman.h>
#include <zstd.h>

#define XZ_MEMORY_LIMIT (256 << 20)
#define SECTION_ZLIB 1
#define SECTION_ZSTD 2

/*
 * Decompresses the @size bytes at @data into @out, which has space for @capacity bytes. Returns the
 * decompressed size, or 0 on failure.
 */
typedef size_t decompress_fn(void *out, size_t capacity, const void *data, size_t size);

static size_t decompress_deflate(typeof(libdeflate_gzip_decompress) *decompress, void *out,
				 size_t capacity, const void *data, size_t size)
{
	struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
	size_t output_size;

	if (!decompressor || decompress(decompressor, data, size, out, capacity, &output_size))
		output_size = 0;
	libdeflate_free_decompressor(decompressor);
	return output_size;
}

static size_t decompress_gzip(void *out, size_t capacity, const void *data, size_t size)
{
	return decompress_deflate(libdeflate_gzip_decompress, out, capacity, data, size);
}

static size_t decompress_xz(void *out, size_t capacity, const void *data, size_t size)
{
	uint64_t memory_limit = XZ_MEMORY_LIMIT;
	size_t input_offset = 0, output_size = 0;

	if (lzma_stream_buffer_decode(&memory_limit, 0, NULL, data, &input_offset, size, out,
				      &output_size, capacity))
		return 0;
	return output_size;
}

static size_t decompress_zstd(void *out, size_t capacity, const void *data, size_t size)
{
	size_t output_size = ZSTD_decompress(out, capacity, data, size);

	return ZSTD_isError(output_size) ? 0 : output_size;
}

/* Returns the decompressor for the magic number that @data starts with, or NULL. */
static decompress_fn *detect_decompressor(const void *data, size_t size)
{
	if (size < 4)
		return NULL;
	if (!memcmp(data, "\x1f\x8b", 2))
		return decompress_gzip;
	if (!memcmp(data, "\3757zX", 4))
		return decompress_xz;
	return !memcmp(data, "\x28\xb5\x2f\xfd", 4) ? decompress_zstd : NULL;
}

/* The memfd is first extended to @max_size. It is sparse, so only written pages use memory. */
int decompress_to_memfd(const void *data, size_t size, size_t max_size)
{
	decompress_fn *decompress = detect_decompressor(data, size);
	int fd = decompress ? memfd_create("decompressed", MFD_CLOEXEC) : -1;
	size_t output_size = 0;
	void *out;

	if (fd < 0)
		return -1;
	out = ftruncate(fd, (off_t)max_size) ?
		      MAP_FAILED :
		      mmap(NULL, max_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (out != MAP_FAILED) {
		output_size = decompress(out, max_size, data, size);
		munmap(out, max_size);
	}
	if (output_size && !ftruncate(fd, (off_t)output_size))
		return fd;
	close(fd);
	return -1;
}

bool decompress_section(u32 compression_type, void *out, size_t decompressed_size, const void *data,
			size_t size)
{
	if (compression_type == SECTION_ZLIB)
		return decompress_deflate(libdeflate_zlib_decompress, out, decompressed_size, data,
					  size) == decompressed_size;
	return compression_type == SECTION_ZSTD &&
	       decompress_zstd(out, decompressed_size, data, size) == decompressed_size;
}
