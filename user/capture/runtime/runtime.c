// SPDX-License-Identifier: GPL-2.0-or-later
/* Detects a process's language runtime, and reads its perf map and jitdump as they change. */
#include "capture/runtime/runtime.h"

#include <errno.h>
#include <fnmatch.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/clock.h"

#define SCAN_INTERVAL_NS NSEC_PER_SEC
/*
 * A JVM that has just started compiles often and may exit soon, so the interval between requests
 * grows with time. Each request briefly pauses its compilers.
 */
#define MIN_REQUEST_INTERVAL_NS (NSEC_PER_SEC / 2)
#define MAX_REQUEST_INTERVAL_NS (10 * NSEC_PER_SEC)
#define FINAL_REQUEST_TIMEOUT_NS (5 * NSEC_PER_SEC)
#define FINAL_REQUEST_POLL_US 10000

#define HOTSPOT_PATTERN "*/server/libjvm.so"

/* Runtimes, identified by a pattern for the path of a file that they map. */
static const struct {
	const char *pattern;
	const char *advice;
} known_runtimes[] = {
	{ HOTSPOT_PATTERN,
	  "run java 17 or later with -XX:+PreserveFramePointer, and for code compiled just "
	  "before exit -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit" },
	{ "*/node", "run node with --perf-basic-prof" },
	{ "*/libnode.so*", "run node with --perf-basic-prof" },
	{ "*/deno", "run deno with --v8-flags=--perf-basic-prof" },
	{ "*/libcoreclr.so", "run .NET with DOTNET_PerfMapEnabled=1" },
	{ "*/beam.smp", "run erl with +JPperf true" },
	{ "*/libruby*", "run ruby with --yjit-perf" },
	{ "*/python3*", "run python with -X perf" },
};

/* Returns whether @fd may stay open. Half of RLIMIT_NOFILE is reserved for other uses. */
static bool can_keep_open(int fd)
{
	struct rlimit limit;

	return !getrlimit(RLIMIT_NOFILE, &limit) && (rlim_t)fd < limit.rlim_cur / 2;
}

static void inspect_mapping(struct runtime *runtime, const char *range, const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(known_runtimes) && !runtime->advice; i++) {
		if (fnmatch(known_runtimes[i].pattern, path, 0))
			continue;
		runtime->advice = known_runtimes[i].advice;
		runtime->requests_jvm_map =
			runtime->may_attach && !strcmp(known_runtimes[i].pattern, HOTSPOT_PATTERN);
	}
	runtime->is_jvm |= jvm_is_library(path);
	if (!runtime->jvm_has_frame_pointers && !fnmatch("*/hsperfdata_*/*", path, 0)) {
		__cleanup_close int fd = process_open_mapped(&runtime->process, range, path);

		runtime->jvm_has_frame_pointers =
			jvm_preserves_frame_pointer(&runtime->process, fd);
	}
	if (runtime->dump_fd < 0 && !fnmatch("jit-*.dump*", lbasename(path), 0))
		runtime->dump_fd = process_open_mapped(&runtime->process, range, path);
}

/* Scans /proc/PID/maps to identify the runtime and to find its jitdump, which it maps. */
static void scan_mappings(struct runtime *runtime)
{
	FILE *maps = process_open_proc_file(&runtime->process, "maps");
	__cleanup_free char *line = NULL;
	size_t capacity = 0;

	runtime->last_scan_time = clock_get_ns(CLOCK_MONOTONIC);
	while (maps && getline(&line, &capacity, maps) > 0) {
		char *path = strchr(line, '/'), *permissions = strchr(line, ' ');

		if (!path || !permissions)
			continue;
		*strchrnul(path, '\n') = '\0';
		*permissions = '\0';
		inspect_mapping(runtime, line, path);
	}
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a cleanup frees the line */
	if (maps)
		fclose(maps);
}

void runtime_init(struct runtime *runtime, u32 pid, u64 min_start_date, bool may_attach,
		  notice_fn *on_notice)
{
	*runtime = (struct runtime){ .dump_fd = -1, .may_attach = may_attach };
	process_init(&runtime->process, pid, min_start_date);
	jit_map_init(&runtime->map);
	jit_map_init(&runtime->previous_map);
	jit_map_init(&runtime->dump);
	jvm_init(&runtime->jvm, on_notice);
	runtime->jvm_has_frame_pointers = jvm_preserves_frame_pointer(&runtime->process, -1);
	scan_mappings(runtime);
	runtime->init_time = runtime->last_scan_time;
}

void runtime_deinit(struct runtime *runtime)
{
	jvm_deinit(&runtime->jvm);
	close_pointee(&runtime->dump_fd);
	jit_map_deinit(&runtime->dump);
	jit_map_deinit(&runtime->previous_map);
	jit_map_deinit(&runtime->map);
	process_deinit(&runtime->process);
}

/* Returns the mtime of @fd, converted to CLOCK_MONOTONIC. */
static u64 get_monotonic_mtime(int fd)
{
	u64 now = clock_get_ns(CLOCK_MONOTONIC), date = clock_get_ns(CLOCK_REALTIME), age = 0;
	struct stat status;

	if (!fstat(fd, &status))
		age = date - (status.st_mtim.tv_sec * NSEC_PER_SEC + status.st_mtim.tv_nsec);
	return age < now ? now - age : now;
}

/*
 * Reads the perf map. With @is_snapshot, the file replaces the current map, which becomes the
 * previous map. Returns whether names may have changed.
 */
static bool read_perf_map(struct runtime *runtime, bool is_final, bool is_snapshot)
{
	__cleanup_free char *name = xasprintf("perf-%u.map", runtime->process.namespace_pid);
	__cleanup_close int fd = process_open_tmp(&runtime->process, name);

	runtime->map_rejected = fd < 0 && errno == EPERM;
	if (fd < 0)
		return false;
	if (is_snapshot) {
		jit_map_deinit(&runtime->previous_map);
		runtime->previous_map = runtime->map;
		runtime->previous_map_time = runtime->map_time;
		runtime->map_time = get_monotonic_mtime(fd);
		jit_map_init(&runtime->map);
	}
	return jit_map_read_text(&runtime->map, fd, is_final) || is_snapshot;
}

static bool read_jitdump(struct runtime *runtime)
{
	bool changed = runtime->dump_fd >= 0 && jit_map_read_dump(&runtime->dump, runtime->dump_fd);

	/* The next scan_mappings() reopens it. */
	if (runtime->dump_fd >= 0 && !can_keep_open(runtime->dump_fd)) {
		close(runtime->dump_fd);
		runtime->dump_fd = -1;
	}
	return changed;
}

bool runtime_refresh(struct runtime *runtime)
{
	bool changed = read_jitdump(runtime);

	return (!runtime->requests_jvm_map && read_perf_map(runtime, false, false)) || changed;
}

static bool request_jvm_map(struct runtime *runtime)
{
	enum jvm_attach_result result = jvm_request_perf_map(&runtime->jvm, &runtime->process);
	u64 now = clock_get_ns(CLOCK_MONOTONIC), interval = (now - runtime->init_time) / 8;

	runtime->is_request_pending = result == JVM_PENDING;
	if (runtime->is_request_pending)
		return false;
	runtime->next_request_time =
		now + MIN(MAX(interval, MIN_REQUEST_INTERVAL_NS), MAX_REQUEST_INTERVAL_NS);
	runtime->requests_jvm_map = result == JVM_WROTE_MAP;
	return read_perf_map(runtime, false, true);
}

bool runtime_poll(struct runtime *runtime, bool has_unnamed)
{
	u64 now = clock_get_ns(CLOCK_MONOTONIC);
	bool changed;

	if (runtime->dump_fd < 0 && (has_unnamed || runtime->dump.read_offset) &&
	    now - runtime->last_scan_time >= SCAN_INTERVAL_NS)
		scan_mappings(runtime);
	changed = runtime->requests_jvm_map && now >= runtime->next_request_time &&
		  request_jvm_map(runtime);
	return runtime_refresh(runtime) || changed;
}

bool runtime_finish(struct runtime *runtime, bool has_unnamed)
{
	u64 deadline = clock_get_ns(CLOCK_MONOTONIC) + FINAL_REQUEST_TIMEOUT_NS;
	bool changed = false;

	/* Only a JVM's next map can show that it has reused an address. */
	if (!has_unnamed && !runtime->is_request_pending && !runtime->map_time)
		return false;
	if (runtime->dump_fd < 0 && process_is_alive(&runtime->process))
		scan_mappings(runtime);
	while (runtime->requests_jvm_map && clock_get_ns(CLOCK_MONOTONIC) < deadline) {
		changed = request_jvm_map(runtime);
		if (!runtime->is_request_pending)
			break;
		usleep(FINAL_REQUEST_POLL_US);
	}
	changed |= read_jitdump(runtime);
	/* A JVM may have rewritten its map as it exited. */
	return (!runtime->is_request_pending &&
		read_perf_map(runtime, true, runtime->map_time && !changed)) ||
	       changed;
}

/*
 * Looks up @address for a @time before a JVM's current map. Returns the entry of either of its last
 * two maps, or NULL if they name it differently or @time precedes both.
 */
static const struct jit_map_entry *find_between_maps(const struct runtime *runtime, u64 address,
						     u64 time)
{
	const struct jit_map_entry *previous = jit_map_find(&runtime->previous_map, address, time);
	const struct jit_map_entry *current = jit_map_find(&runtime->map, address, time);

	if (time < runtime->previous_map_time ||
	    (previous && current && strcmp(previous->name, current->name) != 0))
		return NULL;
	return previous ?: current;
}

const struct jit_map_entry *runtime_find_entry(const struct runtime *runtime, u64 address, u64 time)
{
	const struct jit_map_entry *entry = jit_map_find(&runtime->dump, address, time);

	if (entry)
		return entry;
	return time < runtime->map_time ? find_between_maps(runtime, address, time) :
					  jit_map_find(&runtime->map, address, time);
}
