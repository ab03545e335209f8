// SPDX-License-Identifier: GPL-2.0-or-later
/* Tests the daemon's archive, retention, clock history and downsampler on synthetic batches. */
#include <fcntl.h>
#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>
#undef fail

#include "daemon/archive.h"
#include "daemon/downsampler.h"
#include "formats/recording/directory.h"

/* The start of second 0, as a wall-clock date and as a sample timestamp. */
#define START_DATE (1700000000 * NSEC_PER_SEC)
#define START_TIME (100 * NSEC_PER_SEC)

struct fixture {
	char directory[32];
	struct daemon_settings settings;
	struct store store;
	struct archive archive;
	struct generation *generation;
};

static int set_up_fixture(void **state)
{
	struct fixture *fixture = XCNEW(struct fixture);
	struct profile *profile;

	*state = fixture;
	strcpy(fixture->directory, "/tmp/kflame-test-XXXXXX");
	fixture->settings = (struct daemon_settings){ .directory = mkdtemp(fixture->directory),
						      .max_size = 1 << 30,
						      .max_age = UINT64_MAX,
						      .flush_interval = 10 * NSEC_PER_SEC };
	fixture->archive.store = &fixture->store;
	fixture->generation = generation_get(XCNEW(struct generation));
	profile = &fixture->generation->profile;
	profile_init(profile);
	*array_push(&profile->events) = (struct event){ .unit = UNIT_NANOSECONDS };
	*array_push(&profile->threads) = (struct thread){ 1, 1 };
	return store_open(&fixture->store, &fixture->settings);
}

static int remove_entry(const char *path, const struct stat *status, int type_flag, struct FTW *ftw)
{
	return remove(path);
}

static int tear_down_fixture(void **state)
{
	__cleanup_free struct fixture *fixture = *state;

	generation_put(fixture->generation);
	store_close(&fixture->store);
	return nftw(fixture->directory, remove_entry, 2, FTW_DEPTH | FTW_PHYS);
}

/* Returns the batch for second number @second of a clock event at @frequency Hz on one CPU. */
static struct batch make_batch(const struct fixture *fixture, u64 second, u64 frequency)
{
	u64 period = NSEC_PER_SEC / frequency, start = START_TIME + second * NSEC_PER_SEC;
	struct batch batch = { generation_get(fixture->generation), .event.period = period,
			       .start_time = start, .end_time = start + NSEC_PER_SEC,
			       .date_offset = START_DATE - START_TIME };

	for (u64 i = 0; i < frequency; i++)
		*array_push(&batch.samples) = (struct sample){ start + i * period, period };
	return batch;
}

/* Reads the recordings from second @since to second @until, and returns the event's totals. */
static struct event read_event_totals(const struct fixture *fixture, u64 since, u64 until)
{
	struct date_range range = { START_DATE + since * NSEC_PER_SEC,
				    START_DATE + until * NSEC_PER_SEC };
	struct profile profile __cleanup(profile_deinit);

	profile_init(&profile);
	assert_false(recording_directory_read(fixture->store.recordings.fd, &profile, range));
	assert_int_equal(profile.warnings.count, 0);
	assert_int_equal(profile.events.items[0].nr_triggered,
			 profile.samples.count + profile.events.items[0].nr_lost);
	return profile.events.items[0];
}

static void test_lost_samples_count_only_in_their_time_range(void **state)
{
	struct fixture *fixture = *state;

	for (u64 second = 0; second < 300; second++) {
		struct batch batch __cleanup(batch_deinit) = make_batch(fixture, second, 10);

		batch.event.nr_lost = second == 150 ? 7 : 0;
		archive_add_batch(&fixture->archive, &batch);
	}
	/* Read once while the file is being written, and once when it is finished and indexed. */
	for (int i = 0; i < 2; i++) {
		assert_int_equal(read_event_totals(fixture, 20, 100).nr_triggered, 800);
		assert_int_equal(read_event_totals(fixture, 145, 155).nr_lost, 7);
		assert_int_equal(read_event_totals(fixture, 200, 250).nr_triggered, 500);
		archive_finish(&fixture->archive);
	}
}

static void test_samples_keep_their_dates_across_clock_steps(void **state)
{
	struct fixture *fixture = *state;

	for (u64 second = 0; second < 60; second++) {
		struct batch batch __cleanup(batch_deinit) = make_batch(fixture, second, 10);

		batch.date_offset += second >= 20 && second < 40 ? 1000 * NSEC_PER_SEC : 0;
		archive_add_batch(&fixture->archive, &batch);
	}
	archive_finish(&fixture->archive);
	assert_int_equal(read_event_totals(fixture, 0, 20).nr_triggered, 200);
	assert_int_equal(read_event_totals(fixture, 40, 60).nr_triggered, 200);
	assert_int_equal(read_event_totals(fixture, 1025, 1035).nr_triggered, 100);
}

static void test_size_limit_keeps_newest_files_after_backward_clock_step(void **state)
{
	struct fixture *fixture = *state;
	rotating_files files;
	u64 total_size = 0;

	fixture->settings.max_size = 64 << 10;
	for (u64 second = 0; second < 3000; second++) {
		struct batch batch __cleanup(batch_deinit) = make_batch(fixture, second, 10);

		batch.date_offset += second < 2000 ? 86400 * NSEC_PER_SEC : 0;
		archive_add_batch(&fixture->archive, &batch);
		store_enforce_retention(&fixture->store);
	}
	files = rotating_directory_list(&fixture->store.recordings);
	array_for_each(file, &files)
		total_size += file->size;
	assert_in_range(total_size, 48 << 10, 64 << 10);
	assert_true(files.items[0].sequence > 1);
	array_deinit(&files);
	archive_finish(&fixture->archive);
	assert_int_equal(read_event_totals(fixture, 2000, 3000).nr_triggered, 10000);
}

/* Archives the seconds from @first to @end, exclusive, each with 10 samples and 1 lost sample. */
static void archive_seconds(struct fixture *fixture, u64 first, u64 end)
{
	for (u64 second = first; second < end; second++) {
		struct batch batch __cleanup(batch_deinit) = make_batch(fixture, second, 10);

		batch.event.nr_lost = 1;
		archive_add_batch(&fixture->archive, &batch);
	}
}

/* The flushes follow seconds 0, 10, 20 and so on, so the deleted file holds 11 seconds. */
static void test_deleted_file_loses_no_unwritten_samples(void **state)
{
	struct fixture *fixture = *state;

	archive_seconds(fixture, 0, 15);
	assert_false(rotating_directory_remove(&fixture->store.recordings, &fixture->archive.file));
	archive_seconds(fixture, 15, 21);
	assert_int_equal(read_event_totals(fixture, 11, 21).nr_lost, 10);
	assert_int_equal(read_event_totals(fixture, 11, 21).nr_triggered, 110);
	archive_finish(&fixture->archive);
}

static void test_renamed_file_is_finished(void **state)
{
	struct fixture *fixture = *state;
	int dir_fd = fixture->store.recordings.fd;
	rotating_files files;

	archive_seconds(fixture, 0, 15);
	assert_false(renameat(dir_fd, fixture->archive.file.name, dir_fd, "saved.data"));
	archive_seconds(fixture, 15, 40);
	archive_finish(&fixture->archive);
	files = rotating_directory_list(&fixture->store.recordings);
	assert_int_equal(files.count, 1);
	array_deinit(&files);
	assert_int_equal(read_event_totals(fixture, 0, 40).nr_triggered, 440);
}

/* The clock is set forward by 5 days on day 10 after boot. */
static void test_files_expire_at_their_true_age_after_a_clock_step(void **state)
{
	const s64 day_ns = 86400 * NSEC_PER_SEC;
	struct clock_setting settings[] = { { 0, START_DATE },
					    { 10 * day_ns, START_DATE + 5 * day_ns } };
	struct clock_history history = { .settings = { settings, ARRAY_SIZE(settings) } };

	for (s64 write_time = -2 * day_ns - 1; write_time < 30 * day_ns; write_time += day_ns) {
		u64 mtime = write_time + settings[write_time >= settings[1].since].offset;

		for (history.now = 10 * day_ns; history.now < 40 * day_ns; history.now += day_ns)
			assert_int_equal(clock_history_is_expired(&history, mtime, 7 * day_ns),
					 history.now - write_time > 7 * day_ns);
	}
}

static void test_nothing_expires_in_the_first_hour_after_a_reboot(void **state)
{
	int dir_fd = ((struct fixture *)*state)->store.recordings.fd;
	struct clock_history history __cleanup(clock_history_deinit) = { "earlier-boot",
									 .unsaved = true };

	clock_history_save(&history, dir_fd);
	clock_history_load(&history, dir_fd);
	clock_history_update(&history, NSEC_PER_SEC);
	history.now = 3599 * NSEC_PER_SEC;
	assert_false(clock_history_is_expired(&history, 0, NSEC_PER_SEC));
	history.now = 3601 * NSEC_PER_SEC;
	assert_true(clock_history_is_expired(&history, 0, NSEC_PER_SEC));
}

/* The load is synchronized with the output rate: busy for the first fifth of each 50 ms period. */
static void test_downsampling_preserves_total_time_and_shares(void **state)
{
	struct downsampler downsampler __cleanup(downsampler_deinit);
	u64 total_ns = 0, busy_ns = 0, lost_count = 0;

	downsampler_init(&downsampler, 20, 1);
	for (u64 second = 0; second < 500; second++) {
		struct batch batch __cleanup(batch_deinit) = make_batch(*state, second, 1000);
		struct batch downsampled __cleanup(batch_deinit);

		batch.event.nr_lost = 1;
		downsampler_apply(&downsampler, &batch, &downsampled);
		lost_count += downsampled.event.nr_lost;
		array_for_each(sample, &downsampled.samples) {
			total_ns += sample->weight;
			busy_ns += sample->time / NSEC_PER_MSEC % 50 < 10 ? sample->weight : 0;
		}
	}
	assert_int_equal(total_ns, 500 * NSEC_PER_SEC);
	assert_in_range(busy_ns / NSEC_PER_SEC, 94, 106);
	assert_int_equal(lost_count, 10);
}

#define FIXTURE_TEST(test) cmocka_unit_test_setup_teardown(test, set_up_fixture, tear_down_fixture)

int main(void)
{
	const struct CMUnitTest tests[] = {
		FIXTURE_TEST(test_lost_samples_count_only_in_their_time_range),
		FIXTURE_TEST(test_samples_keep_their_dates_across_clock_steps),
		FIXTURE_TEST(test_size_limit_keeps_newest_files_after_backward_clock_step),
		FIXTURE_TEST(test_deleted_file_loses_no_unwritten_samples),
		FIXTURE_TEST(test_renamed_file_is_finished),
		cmocka_unit_test(test_files_expire_at_their_true_age_after_a_clock_step),
		FIXTURE_TEST(test_nothing_expires_in_the_first_hour_after_a_reboot),
		FIXTURE_TEST(test_downsampling_preserves_total_time_and_shares),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
