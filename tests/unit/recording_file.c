// SPDX-License-Identifier: GPL-2.0-or-later
/* Tests the output file of a recording: its backup, its owner, and the paths that are rejected. */
#include <fcntl.h>
#include <glob.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

#include "formats/recording/file.h"

#include <cmocka.h>

#define OTHER_UID 4321

static int enter_temporary_directory(void **state)
{
	*state = xstrdup("/tmp/kflame-test.XXXXXX");
	unsetenv("SUDO_UID");
	return !mkdtemp(*state) || chdir(*state);
}

/* Removes the files in the current directory, and returns their number. */
static size_t remove_files(void)
{
	glob_t matches = {};
	size_t count;

	glob("*", 0, NULL, &matches);
	for (count = 0; count < matches.gl_pathc; count++)
		assert_int_equal(remove(matches.gl_pathv[count]), 0);
	globfree(&matches);
	return count;
}

static int remove_temporary_directory(void **state)
{
	__cleanup_free char *directory = *state;

	remove_files();
	return chdir("/") || rmdir(directory);
}

/*
 * Writes @size bytes to a recording file at @path, which is published only if @should_publish. The
 * tests identify each file by its size.
 */
static void write_recording(const char *path, size_t size, bool should_publish)
{
	struct recording_file file;

	assert_int_equal(recording_file_open(&file, path), 0);
	if (should_publish)
		assert_int_equal(recording_file_publish(&file), 0);
	assert_int_equal(write(file.fd, "12345678", size), size);
	assert_int_equal(recording_file_close(&file), 0);
}

static struct stat get_file_status(const char *path)
{
	struct stat status;

	assert_int_equal(lstat(path, &status), 0);
	return status;
}

static void assert_path_rejected(const char *path)
{
	struct recording_file file;

	assert_int_equal(recording_file_open(&file, path), -1);
	assert_int_equal(recording_file_close(&file), 0);
}

static void set_sudo_environment(void)
{
	setenv("SUDO_UID", "4321", 1);
	setenv("SUDO_GID", "4322", 1);
}

static void test_previous_recording_is_kept_as_backup(void **state)
{
	write_recording("data", 1, true);
	write_recording("data", 2, true);
	assert_int_equal(get_file_status("data").st_size, 2);
	assert_int_equal(get_file_status("data").st_mode, S_IFREG | 0600);
	assert_int_equal(get_file_status("data.old").st_size, 1);
	assert_int_equal(remove_files(), 2);
}

static void test_unpublished_recording_replaces_no_file(void **state)
{
	write_recording("data", 1, true);
	write_recording("data", 2, true);
	write_recording("data", 3, false);
	assert_int_equal(get_file_status("data").st_size, 2);
	assert_int_equal(get_file_status("data.old").st_size, 1);
	assert_int_equal(remove_files(), 2);
}

static void test_only_root_chowns_to_the_sudo_user(void **state)
{
	set_sudo_environment();
	write_recording("data", 1, true);
	assert_int_equal(get_file_status("data").st_uid, geteuid() ?: OTHER_UID);
	assert_int_equal(get_file_status("data").st_gid, geteuid() ? getegid() : OTHER_UID + 1);
}

static void test_fifo_is_written_without_rename_or_chown(void **state)
{
	char bytes[8];

	assert_int_equal(mkfifo("pipe", 0644) || symlink("pipe", "link"), 0);

	__cleanup_close int reader_fd = open("pipe", O_RDONLY | O_NONBLOCK);

	set_sudo_environment();
	write_recording("pipe", 1, true);
	write_recording("link", 2, true);
	assert_int_equal(read(reader_fd, bytes, sizeof(bytes)), 3);
	assert_true(S_ISFIFO(get_file_status("pipe").st_mode) &&
		    S_ISLNK(get_file_status("link").st_mode));
	assert_int_equal(get_file_status("pipe").st_uid, geteuid());
	assert_int_equal(remove_files(), 2);
}

static void test_symlinks_to_files_and_invalid_paths_are_rejected(void **state)
{
	write_recording("existing", 5, true);
	assert_int_equal(symlink("existing", "link") || symlink("absent", "dangling"), 0);
	set_sudo_environment();
	assert_path_rejected("link");
	assert_path_rejected("dangling");
	assert_path_rejected(".");
	assert_path_rejected("");
	assert_path_rejected("absent/data");
	assert_int_equal(get_file_status("existing").st_size, 5);
	assert_int_equal(get_file_status("existing").st_uid, geteuid());
	assert_int_equal(remove_files(), 3);
}

static void test_symlink_of_another_user_is_rejected(void **state)
{
	assert_int_equal(symlink("/dev/null", "link"), 0);
	if (lchown("link", OTHER_UID, OTHER_UID))
		skip();
	assert_path_rejected("link");
}

#define DIRECTORY_TEST(name) \
	cmocka_unit_test_setup_teardown(name, enter_temporary_directory, remove_temporary_directory)

int main(void)
{
	const struct CMUnitTest tests[] = {
		DIRECTORY_TEST(test_previous_recording_is_kept_as_backup),
		DIRECTORY_TEST(test_unpublished_recording_replaces_no_file),
		DIRECTORY_TEST(test_only_root_chowns_to_the_sudo_user),
		DIRECTORY_TEST(test_fifo_is_written_without_rename_or_chown),
		DIRECTORY_TEST(test_symlinks_to_files_and_invalid_paths_are_rejected),
		DIRECTORY_TEST(test_symlink_of_another_user_is_rejected),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
