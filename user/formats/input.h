/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sequential input from a file or a pipe, with lookahead. */
#ifndef FORMATS_INPUT_H
#define FORMATS_INPUT_H

#include "base/array.h"
#include "formats/decompressor.h"

struct read_options {
	bool totals_only; /* times, CPUs and offsets are not needed, so equal samples may merge */
	unsigned int folded_weight_count; /* weights per folded line: 1, 2, or 0 to detect it */
	bool counts_only; /* only counts and weights are needed, so stacks may be left empty */
};

struct input {
	int fd;
	int error; /* errno of a failed read, which readers see as EOF; or 0 */
	bool is_eof;
	struct read_options options;
	struct decompressor *decompressor; /* NULL if the input is not compressed */
	struct cursor mapped; /* the entire file, if input_map() has mapped it */
	size_t released_size; /* bytes at the start of @mapped whose pages were released */
	u64 offset; /* offset of the next unread byte in the decompressed input */
	size_t buffer_offset; /* offset of the next unread byte in @buffer */
	ARRAY(u8) buffer;
};

/* Initializes @input to read from @fd, which the caller continues to own. */
void input_init(struct input *input, int fd);
void input_deinit(struct input *input);

/*
 * Returns the buffered bytes without consuming them: at least @size bytes, except at EOF. They are
 * valid until the next call.
 */
struct cursor input_peek(struct input *input, size_t size);

/* Consumes @size of the bytes that input_peek() returned. */
static inline void input_skip(struct input *input, size_t size)
{
	input->buffer_offset += size;
	input->offset += size;
}

/*
 * Starts decompression if @input has a gzip, zstd or xz magic number, and returns whether it does.
 * input_peek() then returns decompressed bytes.
 */
bool input_start_decompression(struct input *input);

/*
 * Returns all remaining bytes, mapped or else read into memory. They are valid until
 * input_deinit().
 */
struct cursor input_read_all(struct input *input);
/*
 * Maps the file, and sets @remaining to its unread bytes, which are valid until input_deinit().
 * Returns false if @input cannot be mapped, for example if it is a pipe or is compressed.
 */
bool input_map(struct input *input, struct cursor *remaining);

/* Releases the mapped pages before @end with MADV_DONTNEED. They remain readable. */
void input_release(struct input *input, const u8 *end);

/*
 * Consumes the next line, and sets @line to it without its newline. Returns 1, 0 at EOF, or -1 if
 * no newline is found within @max_length bytes.
 */
int input_read_line(struct input *input, size_t max_length, struct cursor *line);

#endif
