// SPDX-License-Identifier: GPL-2.0-or-later
/* Parser for the --push-credentials file. */
#include "daemon/push/credentials.h"

#include <ctype.h>
#include <fcntl.h>

#include "base/error.h"

#define MAX_FILE_SIZE 65536
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BEARER_PREFIX "Bearer "

static char *trim_blanks(char *line)
{
	line += strspn(line, " \t");
	for (size_t length = strlen(line); length && isblank((u8)line[length - 1]);)
		line[--length] = '\0';
	return line;
}

/*
 * Returns the only line that is neither blank nor a comment, or NULL unless there is exactly one.
 */
static char *find_only_line(char *text)
{
	char *found = NULL;

	if (!strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		text += strlen(BYTE_ORDER_MARK);
	while (text) {
		char *line = trim_blanks(strsep(&text, "\r\n"));

		if (!*line || *line == '#')
			continue;
		if (found)
			return NULL;
		found = line;
	}
	return found;
}

static bool is_valid_token(const char *text)
{
	while (isgraph((u8)*text))
		text++;
	return !*text;
}

static char *parse_credentials(char *text, bool *is_token)
{
	char *line = find_only_line(text);
	bool has_bearer_prefix = line && !strncasecmp(line, BEARER_PREFIX, strlen(BEARER_PREFIX));

	if (!line)
		return NULL;
	if (has_bearer_prefix)
		line = trim_blanks(line + strlen(BEARER_PREFIX));
	*is_token = has_bearer_prefix || !strchr(line, ':');
	return *is_token && !is_valid_token(line) ? NULL : xstrdup(line);
}

char *credentials_read(const char *path, bool *is_token)
{
	__cleanup_close int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	__cleanup_free char *text = xcalloc(1, MAX_FILE_SIZE + 1);
	ssize_t size = fd < 0 ? -1 : read(fd, text, MAX_FILE_SIZE);
	char *secret = NULL;

	if (size < 0) {
		error_set("cannot read %s: %m", path);
		return NULL;
	}
	if (size < MAX_FILE_SIZE && (size_t)size == strlen(text))
		secret = parse_credentials(text, is_token);
	if (!secret)
		error_set("%s must contain one line of UTF-8 text, with USER:PASSWORD or a token",
			  path);
	return secret;
}
