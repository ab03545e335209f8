// SPDX-License-Identifier: GPL-2.0-or-later
/* Parsing of durations and of the --since and --until times, and formatting of dates. */
#include "base/time_parse.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <time.h>

#include "base/error.h"

#define SEC_PER_MINUTE 60
#define SEC_PER_HOUR (60 * SEC_PER_MINUTE)
#define SEC_PER_DAY (24 * SEC_PER_HOUR)
#define MAX_SECONDS 9e9 /* about the year 2255 */
#define SEARCH_RADIUS_DAYS 3 /* days before and after a date; covers any two UTC offsets */
#define MIN_UTC_OFFSET (-12L * SEC_PER_HOUR)
#define MAX_UTC_OFFSET (14L * SEC_PER_HOUR)
#define UTC_OFFSET_STEP (15L * SEC_PER_MINUTE)
#define DIGITS "0123456789"

/* A --since or --until value, before it is resolved against the current time or the other value. */
struct parsed_time {
	enum {
		PARSED_ABSOLUTE,
		PARSED_TIME_OF_DAY,
		PARSED_AFTER_SINCE
	} kind;
	/*
	 * In nanoseconds: the date for PARSED_ABSOLUTE, the fraction of a second for
	 * PARSED_TIME_OF_DAY, or the duration for PARSED_AFTER_SINCE.
	 */
	u64 value;
	u64 last_occurrence; /* last date with the same local time, or else at most @value */
	struct tm tm;
	bool has_zone;
	bool has_seconds;
	/* The UTC offset may be the end of a range, as in "09:00-10:00". */
	bool has_range_like_zone;
};

static const char *skip_spaces(const char *text)
{
	return text + strspn(text, " ");
}

static bool consume_keyword(const char **text, const char *keyword)
{
	if (strncasecmp(*text, keyword, strlen(keyword)) || isalpha((u8)(*text)[strlen(keyword)]))
		return false;
	*text = skip_spaces(*text + strlen(keyword));
	return true;
}

/* Consumes a decimal number. strtold() alone would also accept "0x1d" or "inf". */
static bool consume_number(const char **text, long double *value)
{
	__cleanup_free char *digits = xstrndup(*text, strspn(*text, DIGITS "."));
	char *end;

	*value = strtold(digits, &end);
	*text = skip_spaces(*text + strlen(digits));
	return end != digits && !*end;
}

/* Consumes a time unit, and returns its length in seconds, or 0 if there is none. */
static double consume_unit(const char **text)
{
	static const struct {
		const char *names[5];
		double seconds;
	} units[] = {
		{ { "ms" }, 1e-3 },
		{ { "s", "sec", "secs", "second", "seconds" }, 1 },
		{ { "m", "min", "mins", "minute", "minutes" }, SEC_PER_MINUTE },
		{ { "h", "hr", "hrs", "hour", "hours" }, SEC_PER_HOUR },
		{ { "d", "day", "days" }, SEC_PER_DAY },
		{ { "w", "week", "weeks" }, 7 * SEC_PER_DAY },
	};

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(units[i].names) && units[i].names[j]; j++) {
			if (consume_keyword(text, units[i].names[j]))
				return units[i].seconds;
		}
	}
	return 0;
}

static bool consume_duration(const char **text, u64 *nanoseconds)
{
	long double seconds = 0, count;

	do {
		double unit = consume_number(text, &count) ? consume_unit(text) : 0;

		seconds += count * unit;
		if (!unit || seconds > MAX_SECONDS)
			return false;
	} while (isdigit((u8)(*text)[0]));
	*nanoseconds = llroundl(seconds * NSEC_PER_SEC);
	return true;
}

int parse_duration(const char *text, u64 *nanoseconds)
{
	const char *cursor = text;

	if (!consume_duration(&cursor, nanoseconds) || *cursor)
		return fail("'%s' is not a duration such as 30s, 10m, 1h30m or 7d", text);
	return 0;
}

/* Consumes text that matches the strptime() @format. A mismatch changes neither @text nor @tm. */
static bool consume_format(const char **text, const char *format, struct tm *tm)
{
	struct tm new_tm = *tm;
	const char *end = strptime(*text, format, &new_tm);

	if (!end)
		return false;
	*tm = new_tm;
	*text = skip_spaces(end);
	return true;
}

static long get_utc_offset(time_t seconds)
{
	struct tm tm = {};

	localtime_r(&seconds, &tm);
	return tm.tm_gmtoff;
}

/* Returns the second, after @low and up to @high, at which the local UTC offset changes. */
static time_t find_offset_change(time_t low, time_t high)
{
	while (high - low > 1) {
		time_t middle = low + (high - low) / 2;

		if (get_utc_offset(middle) == get_utc_offset(low))
			low = middle;
		else
			high = middle;
	}
	return high;
}

/*
 * Converts @local, a wall-clock time in seconds, to the Unix time of its first occurrence, or of
 * its last with @is_last. The two differ when the clocks go back. A time that the clocks skip
 * becomes the time of the change. mktime() is not used, since its result depends on earlier calls.
 */
static time_t convert_local_time(time_t local, bool is_last)
{
	time_t before = local - get_utc_offset(local - (time_t)SEC_PER_DAY);
	time_t after = local - get_utc_offset(local + (time_t)SEC_PER_DAY);
	bool is_before_valid = before + get_utc_offset(before) == local;
	bool is_after_valid = after + get_utc_offset(after) == local;

	if (!is_before_valid && !is_after_valid)
		return find_offset_change(after, before);
	return is_after_valid && (is_last || !is_before_valid) ? after : before;
}

/*
 * Returns the date of @parsed, moved by @day_offset calendar days. @is_last selects the last
 * occurrence of an ambiguous local time. Local days vary in length, so the offset is applied to the
 * broken-down time.
 */
static u64 get_date_on_day(const struct parsed_time *parsed, int day_offset, bool is_last)
{
	struct tm tm = parsed->tm;
	s64 seconds;

	tm.tm_mday += day_offset;
	seconds = timegm(&tm);
	seconds = parsed->has_zone ? seconds - parsed->tm.tm_gmtoff :
				     convert_local_time(seconds, is_last);
	return MAX(MIN(seconds, (s64)MAX_SECONDS), 0) * NSEC_PER_SEC + parsed->value;
}

static void set_day(struct tm *tm, u64 date)
{
	time_t seconds = (time_t)(date / NSEC_PER_SEC);
	struct tm day;

	localtime_r(&seconds, &day);
	tm->tm_year = day.tm_year;
	tm->tm_mon = day.tm_mon;
	tm->tm_mday = day.tm_mday;
}

/* Returns whether the day of @tm exists in its month. strptime() accepts February 31. */
static bool is_valid_day(struct tm tm)
{
	int day = tm.tm_mday;

	timegm(&tm);
	return tm.tm_mday == day;
}

static bool consume_day(const char **text, struct tm *tm, u64 now)
{
	bool is_yesterday = consume_keyword(text, "yesterday");
	struct tm day = *tm;
	const char *cursor = *text;

	if (is_yesterday || consume_keyword(text, "today")) {
		set_day(tm, now);
		tm->tm_mday -= is_yesterday;
		return true;
	}
	if (strspn(cursor, DIGITS) != 4 || !consume_format(&cursor, "%Y-%m-%d", &day) ||
	    !is_valid_day(day))
		return false;
	*tm = day;
	*text = cursor + (toupper((u8)*cursor) == 'T' && isdigit((u8)cursor[1]));
	return true;
}

/*
 * Returns whether a time zone can have @offset, in seconds. strptime() accepts up to 99 hours and
 * any minutes, so it also reads the end of a range as an offset.
 */
static bool is_valid_utc_offset(long offset)
{
	return offset >= MIN_UTC_OFFSET && offset <= MAX_UTC_OFFSET && !(offset % UTC_OFFSET_STEP);
}

static bool consume_time_of_day(const char **text, struct parsed_time *parsed)
{
	long double fraction = 0;

	if (!consume_format(text, "%H:%M", &parsed->tm))
		return false;
	parsed->has_seconds = consume_format(text, ":%S", &parsed->tm);
	if (parsed->has_seconds && **text == '.' && !consume_number(text, &fraction))
		return false;
	parsed->has_range_like_zone = **text == '-' && strspn(*text + 1, DIGITS) != strlen("0500");
	parsed->value = llroundl(fraction * NSEC_PER_SEC);
	parsed->has_zone = consume_keyword(text, "UTC") || consume_format(text, "%z", &parsed->tm);
	return is_valid_utc_offset(parsed->tm.tm_gmtoff);
}

static bool parse_calendar_time(struct parsed_time *parsed, const char *text, u64 now)
{
	bool has_iso_day = isdigit((u8)*text), has_day = consume_day(&text, &parsed->tm, now);
	bool has_iso_separator = has_day && toupper((u8)text[-1]) == 'T';

	if ((!(has_day && !*text) && !consume_time_of_day(&text, parsed)) || *text)
		return false;
	if (!has_day) {
		parsed->kind = PARSED_TIME_OF_DAY;
		return true;
	}
	/* ISO 8601 and RFC 3339 timestamps are not ranges. */
	if (has_iso_day && (has_iso_separator || parsed->has_seconds))
		parsed->has_range_like_zone = false;
	parsed->last_occurrence = get_date_on_day(parsed, 0, true);
	parsed->value = get_date_on_day(parsed, 0, false);
	return true;
}

static bool parse_relative_time(struct parsed_time *parsed, const char *text, u64 now)
{
	char sign = *text == '+' || *text == '-' ? *text++ : '\0';
	u64 duration_ns;

	if (!consume_duration(&text, &duration_ns))
		return false;
	if (sign != '+')
		consume_keyword(&text, "ago");
	if (*text)
		return false;
	parsed->kind = sign == '+' ? PARSED_AFTER_SINCE : PARSED_ABSOLUTE;
	parsed->value = sign == '+' ? duration_ns : now - MIN(duration_ns, now);
	return true;
}

static int parse_time(struct parsed_time *parsed, const char *argument, u64 now)
{
	const char *text = skip_spaces(argument), *cursor = text;
	long double seconds;

	*parsed = (struct parsed_time){ PARSED_ABSOLUTE };
	if (consume_keyword(&cursor, "now") && !*cursor) {
		parsed->value = now;
		return 0;
	}
	cursor = text + (*text == '@');
	if (*text == '@' && consume_number(&cursor, &seconds) && !*cursor &&
	    seconds <= MAX_SECONDS) {
		parsed->value = llroundl(seconds * NSEC_PER_SEC);
		return 0;
	}
	if (parse_relative_time(parsed, text, now) ||
	    (parse_calendar_time(parsed, text, now) && !parsed->has_range_like_zone))
		return 0;
	if (parsed->has_range_like_zone)
		return fail("'%s' may be a range or a time with a UTC offset: give a range as "
			    "--since START --until END, or an offset as in 09:00-0500",
			    argument);
	return fail(
		"'%s' is not a time such as 14:00, -10m, 'yesterday 14:00' or 2025-03-09T14:00Z",
		argument);
}

/*
 * Returns the last occurrence of the time of day @parsed at or before @date, or with
 * @search_forward the first one after @date.
 */
static u64 find_nearest_occurrence(struct parsed_time *parsed, u64 date, bool search_forward)
{
	u64 previous = 0;

	set_day(&parsed->tm, date);
	for (int day_offset = -SEARCH_RADIUS_DAYS; day_offset <= SEARCH_RADIUS_DAYS; day_offset++) {
		for (int is_last = 0; is_last <= 1; is_last++) {
			u64 candidate = get_date_on_day(parsed, day_offset, is_last);

			if (candidate > date)
				return search_forward ? candidate : previous;
			previous = candidate;
		}
	}
	return previous;
}

int date_range_parse(struct date_range *range, const char *since, const char *until, u64 now)
{
	struct parsed_time start = { PARSED_ABSOLUTE, 0 }, end = { PARSED_ABSOLUTE, UINT64_MAX };

	if ((since && parse_time(&start, since, now)) || (until && parse_time(&end, until, now)))
		return -1;
	if (start.kind == PARSED_AFTER_SINCE || (end.kind == PARSED_AFTER_SINCE && !since))
		return fail("a time such as +5m is valid only in --until, and requires --since");

	*range = (struct date_range){ start.value, end.value };
	if (start.kind == PARSED_TIME_OF_DAY)
		range->since = find_nearest_occurrence(
			&start, end.kind ? now : MIN(now, end.value - 1), false);
	if (end.kind == PARSED_TIME_OF_DAY)
		range->until = find_nearest_occurrence(&end, since ? range->since : now, since);
	else if (end.kind == PARSED_AFTER_SINCE)
		range->until += range->since;
	else if (range->until <= range->since)
		range->until = MAX(end.value, end.last_occurrence);
	if (range->until <= range->since)
		return fail("the range ends at %s, which is not after its start at %s",
			    format_date(range->until).text, format_date(range->since).text);
	return 0;
}

struct date_text format_date(u64 date)
{
	time_t seconds = (time_t)(date / NSEC_PER_SEC);
	struct date_text result = { "" };
	struct tm tm;

	if (localtime_r(&seconds, &tm))
		strftime(result.text, sizeof(result.text), "%F %T %Z", &tm);
	return result;
}
