// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Tests process_open_mapped() under a seccomp filter that denies openat2(), as systemd's does. It
 * must still open regular files, and reject paths with symlinks or "..".
 */
#include <errno.h>
#include <fcntl.h>
#include <seccomp.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/stat.h>

#include "capture/runtime/process.h"

#include <cmocka.h>

static void deny_openat2(void)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	assert_int_equal(seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(openat2), 0), 0);
	assert_int_equal(seccomp_load(filter), 0);
	seccomp_release(filter);
}

static bool can_open_file(const struct process *process, const char *directory, const char *name)
{
	__cleanup_free char *path = xasprintf("%s/%s", directory, name);
	__cleanup_close int fd = process_open_mapped(process, "0-0", path);

	return fd >= 0;
}

static void test_only_safe_paths_open_without_openat2(void **state)
{
	char directory[] = "/tmp/kflame-process-XXXXXX";
	struct process process;

	assert_int_equal(chdir(mkdtemp(directory)), 0);
	assert_int_equal(mkdir("inner", 0700), 0);
	assert_int_equal(close(creat("inner/jit.dump", 0600)), 0);
	assert_int_equal(symlink("inner", "directory-link"), 0);
	assert_int_equal(symlink("inner/jit.dump", "file-link"), 0);
	deny_openat2();
	process_init(&process, getpid(), 0);

	assert_true(can_open_file(&process, directory, "inner/jit.dump"));
	assert_true(can_open_file(&process, directory, "/inner/./jit.dump"));
	assert_false(can_open_file(&process, directory, "inner/../inner/jit.dump"));
	assert_false(can_open_file(&process, directory, "directory-link/jit.dump"));
	assert_false(can_open_file(&process, directory, "file-link"));

	process_deinit(&process);
	assert_false(unlink("inner/jit.dump") || rmdir("inner") || unlink("directory-link") ||
		     unlink("file-link") || rmdir(directory));
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(
		test_only_safe_paths_open_without_openat2) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
