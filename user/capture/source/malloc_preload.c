// SPDX-License-Identifier: GPL-2.0-or-later
/* The malloc event: a probe in a library that the profiled command preloads. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "capture/device/session_setup.h"
#include "capture/source/preload_frames.h"
#include "capture/source/source.h"
#include "uapi/kflame_heap.h"

/* The loader expands the last component, so a 32-bit program gets a file that it can load. */
#define VARIANT_PATH "libkflame-malloc.d/$PLATFORM"

/*
 * Returns the allocated path of the library, or NULL. It is next to the executable in a build tree,
 * and under its prefix once installed. A temporary copy would be unsafe: a process that outlives
 * the recording would load any file that later reused the name.
 */
static char *find_library(void)
{
	static const char *const search_paths[] = { "", "/../lib/kflame" };
	__cleanup_free char *directory = realpath("/proc/self/exe", NULL);

	if (!directory) {
		error_set("cannot resolve /proc/self/exe: %m");
		return NULL;
	}
	*strrchr(directory, '/') = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(search_paths); i++) {
		__cleanup_free char *path =
			xasprintf("%s%s/" PRELOAD_LIBRARY, directory, search_paths[i]);

		if (!access(path, R_OK))
			return realpath(path, NULL);
	}
	error_set(PRELOAD_LIBRARY " is neither in %s nor in %s%s", directory, directory,
		  search_paths[1]);
	return NULL;
}

/* Sets *@offset to the file offset of KFLAME_HEAP_PROBE in @path. Returns 0 or -1. */
static int find_probe_offset(const char *path, u64 *offset)
{
	__cleanup_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct stat status;
	char *data, *probe;

	if (fd < 0 || fstat(fd, &status))
		return fail("cannot open %s: %m", path);
	data = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (data == MAP_FAILED)
		return fail("cannot read %s: %m", path);
	probe = memmem(data, status.st_size, KFLAME_HEAP_PROBE, KFLAME_HEAP_PROBE_SIZE);
	*offset = probe ? probe - data : 0;
	munmap(data, status.st_size);
	return probe ? 0 : fail("%s belongs to another version of kflame", path);
}

/* Appends the library at @path to LD_PRELOAD, so that the user's entries take precedence. */
static int set_preload_variable(const char *path)
{
	int directory_length = (int)(strrchr(path, '/') - path);
	__cleanup_free char *variant = xasprintf("%.*s/" VARIANT_PATH, directory_length, path);
	const char *entry = access(variant, R_OK) ? path : variant,
		   *old_list = getenv("LD_PRELOAD");
	__cleanup_free char *list = old_list ? xasprintf("%s:%s", old_list, entry) : xstrdup(entry);

	if (strpbrk(path, " :"))
		return fail("%s cannot be preloaded from a path with a space or a colon", path);
	return setenv("LD_PRELOAD", list, true) ? fail("cannot set LD_PRELOAD: %m") : 0;
}

static int check_malloc_event(const struct source_context *context, const struct event_spec *spec)
{
	if (!context->settings->children)
		return fail("%s requires a command to run, and no other target", spec->name);
	return 0;
}

/*
 * Adds the malloc event @spec to the module with @period, and makes the commands that this process
 * starts preload the library that reports their allocations.
 */
static int add_malloc_event(struct source_context *context, const struct event_spec *spec,
			    u64 period)
{
	__cleanup_free char *path = find_library();
	struct event_spec probe_spec = *spec;

	if (!path || find_probe_offset(path, &probe_spec.offset))
		return -1;
	probe_spec.path = path;
	if (session_add_event(context->client, &probe_spec, period, 0))
		return -1;
	binaries_preload_table(context->binaries, path);
	return set_preload_variable(path);
}

const struct capture_source_ops malloc_source_ops = {
	.event_source = KFLAME_SOURCE_MALLOC,
	.check_event = check_malloc_event,
	.add_event = add_malloc_event,
};
