// SPDX-License-Identifier: GPL-2.0-or-later
/* A debuginfod client that loads libdebuginfod on first use. */
#include "debuginfo/debuginfod.h"

#include "base/dynamic_library.h"

#define LIBRARY_NAME "libdebuginfod.so.1"

/* These match <elfutils/debuginfod.h>, so that the build does not depend on that header. */
typedef struct debuginfod_client *begin_fn(void);
typedef int find_fn(struct debuginfod_client *client, const char *build_id, int build_id_size,
		    char **path);
typedef int find_source_fn(struct debuginfod_client *client, const char *build_id,
			   int build_id_size, const char *source_path, char **path);

/* Returns the client, or NULL if there is none. It is global so that connections are reused. */
static struct debuginfod_client *get_client(void)
{
	static struct debuginfod_client *client;
	static bool is_initialized;
	const char *urls = secure_getenv("DEBUGINFOD_URLS");
	begin_fn *begin;

	if (is_initialized || !urls || !*urls)
		return client;
	is_initialized = true;
	begin = dynamic_library_load_symbol(LIBRARY_NAME, "debuginfod_begin");
	if (begin)
		client = begin();
	else
		print_notice("DEBUGINFOD_URLS has no effect: %s", error_get_message());
	return client;
}

static char *close_and_get_path(int fd, char *path)
{
	close_pointee(&fd);
	return fd >= 0 ? path : NULL;
}

char *debuginfod_fetch_file(const char *build_id, bool needs_code)
{
	const char *function_name =
		needs_code ? "debuginfod_find_executable" : "debuginfod_find_debuginfo";
	find_fn *find = *build_id && get_client() ?
				dynamic_library_load_symbol(LIBRARY_NAME, function_name) :
				NULL;
	char *path = NULL;
	int fd = find ? find(get_client(), build_id, 0, &path) : -1;

	return close_and_get_path(fd, path);
}

char *debuginfod_fetch_source(const char *build_id, const char *source_path)
{
	find_source_fn *find =
		*build_id && get_client() ?
			dynamic_library_load_symbol(LIBRARY_NAME, "debuginfod_find_source") :
			NULL;
	char *path = NULL;
	int fd = find ? find(get_client(), build_id, 0, source_path, &path) : -1;

	return close_and_get_path(fd, path);
}
