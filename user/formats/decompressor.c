// SPDX-License-Identifier: GPL-2.0-or-later
/* The gzip, zstd and xz codecs, and the read loop that drives them. */
#include "formats/decompressor.h"

#include <errno.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#define READ_SIZE (256 * 1024UL)
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define XZ_MEMORY_LIMIT (256U << 20)

enum decode_status {
	DECODE_ERROR,
	DECODE_IN_STREAM,
	DECODE_STREAM_END, /* a stream is complete, so EOF is valid here */
};

struct codec {
	const char *name;
	const char *magic;
	bool (*init)(struct decompressor *decompressor);
	/* Decodes bytes from @decompressor->input to @decompressor->output, and advances both. */
	enum decode_status (*decode)(struct decompressor *decompressor);
	void (*deinit)(struct decompressor *decompressor);
};

struct decompressor {
	const struct codec *codec;
	int fd;
	u8 *buffer;
	struct cursor input; /* the unconsumed part of @buffer */
	bool is_input_eof;
	u8 *output;
	size_t output_capacity;
	enum decode_status status;
	union {
		z_stream gzip;
		ZSTD_DStream *zstd;
		lzma_stream xz;
	};
};

static void advance_buffers(struct decompressor *decompressor, const u8 *input, u8 *output)
{
	decompressor->input.position = input;
	decompressor->output_capacity -= output - decompressor->output;
	decompressor->output = output;
}

static bool gzip_init(struct decompressor *decompressor)
{
	return inflateInit2(&decompressor->gzip, GZIP_WINDOW_BITS) == Z_OK;
}

static enum decode_status gzip_decode(struct decompressor *decompressor)
{
	z_stream *stream = &decompressor->gzip;
	int status;

	stream->next_in = (u8 *)decompressor->input.position;
	stream->avail_in = cursor_get_remaining(&decompressor->input);
	stream->next_out = decompressor->output;
	stream->avail_out = decompressor->output_capacity;
	status = inflate(stream, Z_NO_FLUSH);
	advance_buffers(decompressor, stream->next_in, stream->next_out);
	if (status == Z_STREAM_END && inflateReset(stream) == Z_OK)
		return DECODE_STREAM_END;
	return status == Z_OK ? DECODE_IN_STREAM : DECODE_ERROR;
}

static void gzip_deinit(struct decompressor *decompressor)
{
	inflateEnd(&decompressor->gzip);
}

static bool zstd_init(struct decompressor *decompressor)
{
	decompressor->zstd = ZSTD_createDStream();
	return decompressor->zstd;
}

static enum decode_status zstd_decode(struct decompressor *decompressor)
{
	ZSTD_inBuffer input = { decompressor->input.position,
				cursor_get_remaining(&decompressor->input) };
	ZSTD_outBuffer output = { decompressor->output, decompressor->output_capacity };
	size_t result = ZSTD_decompressStream(decompressor->zstd, &output, &input);

	advance_buffers(decompressor, decompressor->input.position + input.pos,
			decompressor->output + output.pos);
	if (ZSTD_isError(result))
		return DECODE_ERROR;
	return result ? DECODE_IN_STREAM : DECODE_STREAM_END;
}

static void zstd_deinit(struct decompressor *decompressor)
{
	ZSTD_freeDStream(decompressor->zstd);
}

static bool xz_init(struct decompressor *decompressor)
{
	return lzma_stream_decoder(&decompressor->xz, XZ_MEMORY_LIMIT, LZMA_CONCATENATED) ==
	       LZMA_OK;
}

static enum decode_status xz_decode(struct decompressor *decompressor)
{
	lzma_stream *stream = &decompressor->xz;
	lzma_ret status;

	stream->next_in = decompressor->input.position;
	stream->avail_in = cursor_get_remaining(&decompressor->input);
	stream->next_out = decompressor->output;
	stream->avail_out = decompressor->output_capacity;
	status = lzma_code(stream, decompressor->is_input_eof ? LZMA_FINISH : LZMA_RUN);
	advance_buffers(decompressor, stream->next_in, stream->next_out);
	if (status == LZMA_STREAM_END)
		return DECODE_STREAM_END;
	return status == LZMA_OK ? DECODE_IN_STREAM : DECODE_ERROR;
}

static void xz_deinit(struct decompressor *decompressor)
{
	lzma_end(&decompressor->xz);
}

static const struct codec codecs[] = {
	{ "gzip", "\x1f\x8b", gzip_init, gzip_decode, gzip_deinit },
	{ "zstd", "\x28\xb5\x2f\xfd", zstd_init, zstd_decode, zstd_deinit },
	/* pzstd starts with a skippable frame. */
	{ "zstd", "\x50\x2a\x4d\x18", zstd_init, zstd_decode, zstd_deinit },
	{ "xz", "\3757zXZ", xz_init, xz_decode, xz_deinit },
};

static const struct codec *find_codec(struct cursor head)
{
	for (size_t i = 0; i < ARRAY_SIZE(codecs); i++) {
		size_t length = strlen(codecs[i].magic);

		if (cursor_get_remaining(&head) >= length &&
		    !memcmp(head.position, codecs[i].magic, length))
			return &codecs[i];
	}
	return NULL;
}

struct decompressor *decompressor_create(int fd, struct cursor head)
{
	const struct codec *codec = find_codec(head);
	size_t size = cursor_get_remaining(&head);
	struct decompressor *decompressor;

	if (!codec)
		return NULL;
	decompressor = XCNEW(struct decompressor);
	decompressor->codec = codec;
	decompressor->fd = fd;
	decompressor->buffer = xmemdup(head.position, size, MAX(size, READ_SIZE));
	decompressor->input = cursor_create(decompressor->buffer, size);
	decompressor->status = DECODE_IN_STREAM;
	if (!codec->init(decompressor))
		xmalloc_failed(0);
	return decompressor;
}

void decompressor_destroy(struct decompressor *decompressor)
{
	if (!decompressor)
		return;
	decompressor->codec->deinit(decompressor);
	free(decompressor->buffer);
	free(decompressor);
}

const char *decompressor_get_format_name(const struct decompressor *decompressor)
{
	return decompressor->codec->name;
}

static int refill_input(struct decompressor *decompressor)
{
	ssize_t size;

	if (cursor_get_remaining(&decompressor->input) || decompressor->is_input_eof)
		return 0;
	size = TEMP_FAILURE_RETRY(read(decompressor->fd, decompressor->buffer, READ_SIZE));
	if (size < 0)
		return -1;
	decompressor->input = cursor_create(decompressor->buffer, size);
	decompressor->is_input_eof = !size;
	return 0;
}

ssize_t decompressor_read(struct decompressor *decompressor, void *buffer, size_t size)
{
	decompressor->output = buffer;
	decompressor->output_capacity = size;
	while (decompressor->output_capacity == size) {
		bool is_truncated;

		if (refill_input(decompressor))
			return -1;
		if (decompressor->is_input_eof && decompressor->status == DECODE_STREAM_END)
			break;
		decompressor->status = decompressor->codec->decode(decompressor);
		is_truncated = decompressor->is_input_eof &&
			       decompressor->status == DECODE_IN_STREAM &&
			       decompressor->output_capacity == size;
		if (decompressor->status == DECODE_ERROR || is_truncated) {
			errno = EBADMSG;
			return -1;
		}
	}
	return (ssize_t)(size - decompressor->output_capacity);
}
