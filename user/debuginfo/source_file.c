// SPDX-License-Identifier: GPL-2.0-or-later
/* Locates source files on disk or through debuginfod, and reads their lines. */
#include "debuginfo/source_file.h"

#include <ctype.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "output/access.h"
#include "debuginfo/debuginfod.h"

#define MAX_SOURCE_SIZE (256 << 20)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static void split_lines(struct source_file *file, size_t size)
{
	char *line = file->text, *text_end = file->text + size;

	*text_end = '\0';
	if (!strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		line += strlen(BYTE_ORDER_MARK);
	while (line < text_end) {
		char *end = memchr(line, '\n', text_end - line) ?: text_end, *next = end + 1;

		while (end > line && isspace((u8)end[-1]))
			end--;
		*end = '\0';
		*array_push(&file->lines) = line + strspn(line, " \t");
		while ((line = strchr(line, '\t')))
			*line = ' ';
		line = next;
	}
}

static bool read_file(struct source_file *file, const char *path)
{
	struct stat status;

	if (!path || stat(path, &status) || !S_ISREG(status.st_mode) ||
	    status.st_size > MAX_SOURCE_SIZE)
		return false;

	__cleanup_close int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	ssize_t size;

	if (fd < 0)
		return false;
	output_register_input(fd);
	file->path = xstrdup(path);
	file->mtime = status.st_mtim.tv_sec * NSEC_PER_SEC + status.st_mtim.tv_nsec;
	file->text = xmalloc(status.st_size + 1);
	size = read(fd, file->text, status.st_size);
	split_lines(file, MAX(size, 0));
	return true;
}

void source_file_init(struct source_file *file, const char *path, const char *source_directory,
		      const char *build_id)
{
	__cleanup_free char *fetched_path = NULL;

	*file = (struct source_file){};
	for (const char *suffix = path; source_directory && suffix && *suffix;
	     suffix = strchr(suffix + 1, '/')) {
		__cleanup_free char *candidate_path =
			concat(source_directory, *suffix == '/' ? "" : "/", suffix, NULL);

		if (read_file(file, candidate_path))
			return;
	}
	if (read_file(file, path))
		return;
	fetched_path = debuginfod_fetch_source(build_id, path);
	read_file(file, fetched_path);
	file->mtime = 0;
}

void source_file_deinit(struct source_file *file)
{
	array_deinit(&file->lines);
	free(file->text);
	free(file->path);
}

const char *source_file_get_line(const struct source_file *file, u32 line_number)
{
	return line_number && line_number <= file->lines.count ?
		       file->lines.items[line_number - 1] :
		       "";
}
