// SPDX-License-Identifier: GPL-2.0-or-later
/* Buffering, decompression and memory mapping of an input file or pipe. */
#include "formats/input.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define READ_SIZE (256 * 1024)
#define RELEASE_SIZE (4L << 20)

void input_init(struct input *input, int fd)
{
	*input = (struct input){ .fd = fd };
	array_reserve(&input->buffer, READ_SIZE);
}

void input_deinit(struct input *input)
{
	decompressor_destroy(input->decompressor);
	if (input->mapped.position)
		munmap((void *)input->mapped.position, cursor_get_remaining(&input->mapped));
	array_deinit(&input->buffer);
}

bool input_start_decompression(struct input *input)
{
	input->decompressor = decompressor_create(input->fd, input_peek(input, READ_SIZE));
	if (!input->decompressor)
		return false;
	input->buffer.count = input->buffer_offset = 0;
	input->is_eof = false;
	return true;
}

static void refill_buffer(struct input *input)
{
	ssize_t length;
	u8 *destination;

	if (input->buffer_offset) {
		input->buffer.count -= input->buffer_offset;
		memmove(input->buffer.items, input->buffer.items + input->buffer_offset,
			input->buffer.count);
		input->buffer_offset = 0;
	}
	array_reserve(&input->buffer, READ_SIZE);
	destination = input->buffer.items + input->buffer.count;
	length = input->decompressor ?
			 decompressor_read(input->decompressor, destination, READ_SIZE) :
			 TEMP_FAILURE_RETRY(read(input->fd, destination, READ_SIZE));
	if (length > 0)
		input->buffer.count += length;
	else
		input->is_eof = true;
	if (length < 0)
		input->error = errno;
}

struct cursor input_peek(struct input *input, size_t size)
{
	while (input->buffer.count - input->buffer_offset < size && !input->is_eof)
		refill_buffer(input);
	return cursor_create(input->buffer.items + input->buffer_offset,
			     input->buffer.count - input->buffer_offset);
}

bool input_map(struct input *input, struct cursor *remaining)
{
	off_t start =
		lseek(input->fd, 0, SEEK_CUR) - (off_t)(input->buffer.count - input->buffer_offset);
	struct stat status;
	void *bytes;

	if (input->decompressor || fstat(input->fd, &status) || !S_ISREG(status.st_mode) ||
	    start < 0 || start > status.st_size)
		return false;
	bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, input->fd, 0);
	if (bytes == MAP_FAILED)
		return false;
	input->mapped = cursor_create(bytes, status.st_size);
	*remaining = (struct cursor){ input->mapped.position + start, input->mapped.end };
	return true;
}

void input_release(struct input *input, const u8 *end)
{
	size_t size = input->mapped.position && end ?
			      (end - input->mapped.position) / RELEASE_SIZE * RELEASE_SIZE :
			      0;

	if (size <= input->released_size)
		return;
	madvise((void *)(input->mapped.position + input->released_size),
		size - input->released_size, MADV_DONTNEED);
	input->released_size = size;
}

struct cursor input_read_all(struct input *input)
{
	struct cursor remaining;

	return input_map(input, &remaining) ? remaining : input_peek(input, SIZE_MAX);
}

int input_read_line(struct input *input, size_t max_length, struct cursor *line)
{
	for (size_t searched_length = 0; searched_length <= max_length;
	     searched_length = cursor_get_remaining(line)) {
		const u8 *newline;

		*line = input_peek(input, searched_length + 1);
		if (cursor_get_remaining(line) == searched_length) {
			input_skip(input, searched_length);
			return searched_length != 0;
		}
		newline = memchr(line->position + searched_length, '\n',
				 cursor_get_remaining(line) - searched_length);
		if (newline) {
			line->end = newline;
			input_skip(input, cursor_get_remaining(line) + 1);
			return 1;
		}
	}
	return -1;
}
