// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Tracks clock steps for file expiry. The saved file has a line "BOOT_ID GRACE_PERIOD_END", and
 * then a line "SINCE OFFSET" for each clock setting.
 */
#include "daemon/clock_history.h"

#include <fcntl.h>

#include "base/clock.h"
#include "output/output_file.h"
#include "daemon/sampler.h"

#define FILE_NAME ".kflame-clock"
#define BOOT_ID_PATH "/proc/sys/kernel/random/boot_id"

/* After a reboot or a clock step the date may be wrong, and no file expires for this long. */
#define GRACE_PERIOD_NS (3600 * NSEC_PER_SEC)

static FILE *open_for_reading(int dir_fd, const char *path)
{
	int fd = openat(dir_fd, path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	return fd < 0 ? NULL : fdopen(fd, "r");
}

static void read_boot_id(struct clock_history *history)
{
	FILE *in = open_for_reading(AT_FDCWD, BOOT_ID_PATH);

	if (!in || fscanf(in, "%39s", history->boot_id) != 1)
		strcpy(history->boot_id, "unknown");
	if (in)
		fclose(in);
}

void clock_history_load(struct clock_history *history, int dir_fd)
{
	FILE *in = open_for_reading(dir_fd, FILE_NAME);
	char boot_id[sizeof(history->boot_id)];
	struct clock_setting setting;

	*history = (struct clock_history){};
	read_boot_id(history);
	if (!in)
		return;
	if (fscanf(in, "%39s %lld", boot_id, &history->grace_period_end) == 2 &&
	    !strcmp(boot_id, history->boot_id)) {
		while (fscanf(in, "%lld %lld", &setting.since, &setting.offset) == 2)
			*array_push(&history->settings) = setting;
	} else {
		history->grace_period_end = GRACE_PERIOD_NS;
	}
	fclose(in);
}

void clock_history_save(struct clock_history *history, int dir_fd)
{
	static const struct output_policy policy = { .private = true,
						     .rename_only = true,
						     .ignore_sudo = true };
	struct output output;

	if (!history->unsaved || output_open_at(&output, dir_fd, FILE_NAME, FILE_NAME, &policy))
		return;
	fprintf(output.file, "%s %lld\n", history->boot_id, history->grace_period_end);
	array_for_each(setting, &history->settings)
		fprintf(output.file, "%lld %lld\n", setting->since, setting->offset);
	history->unsaved = output_close(&output);
}

static bool is_older_than(const struct clock_history *history, __int128 time, u64 max_age)
{
	return history->now - time > max_age;
}

void clock_history_update(struct clock_history *history, u64 max_age)
{
	auto settings = &history->settings;
	s64 offset;

	history->now = (s64)clock_get_ns(CLOCK_BOOTTIME);
	offset = (s64)clock_get_ns(CLOCK_REALTIME) - history->now;
	if (settings->count && !is_clock_step(settings->items[settings->count - 1].offset, offset))
		return;
	if (settings->count)
		history->grace_period_end = history->now + (s64)GRACE_PERIOD_NS;
	*array_push(settings) = (struct clock_setting){ history->now, offset };
	while (settings->count > 1 && is_older_than(history, settings->items[1].since, max_age))
		memmove(settings->items, settings->items + 1,
			--settings->count * sizeof(*settings->items));
	history->unsaved = true;
}

bool clock_history_is_expired(const struct clock_history *history, u64 date, u64 max_age)
{
	for (size_t i = 0; i < history->settings.count; i++) {
		const struct clock_setting *setting = &history->settings.items[i];
		__int128 write_time = (__int128)date - setting->offset;
		bool is_current = i + 1 == history->settings.count;

		if ((is_current || write_time <= setting[1].since) &&
		    !is_older_than(history, write_time, max_age))
			return false;
	}
	return history->now >= history->grace_period_end;
}
