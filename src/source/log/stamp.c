#include <stdlib.h>
#include <time.h>

#include "source/log/private.h"

enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR, YEAR = 366 * DAY };

struct stamp {
	int year, month, day; /* 0 if it has none */
	int second, ms;	      /* of the day */
	int zone;	      /* seconds east of UTC */
	bool has_zone;
};

/* Each of these returns the end of what it read, or NULL; and passes a NULL on. */
static const char *digits(const char *at, int least, int most, int *value)
{
	int count = 0, number = 0;

	for (; at && count < most && fs_is_digit(at[count]); count++)
		number = number * 10 + at[count] - '0';
	if (count < least)
		return NULL;
	*value = number;
	return at + count;
}

static const char *one_of(const char *at, const char *characters)
{
	for (; at && *characters; characters++)
		if (*at == *characters)
			return at + 1;
	return NULL;
}

static const char *blanks(const char *at)
{
	return at && *at == ' ' ? fs_skip_blanks(at) : NULL;
}

/* One of the three-letter names in `names`, counted from 1. */
static const char *short_name(const char *at, const char *names, int *number)
{
	for (size_t i = 0; at && names[3 * i]; i++) {
		if (*at == names[3 * i] && !strncmp(at, names + 3 * i, 3)) {
			*number = i + 1;
			return at + 3;
		}
	}
	return NULL;
}

static const char *month_name(const char *at, struct stamp *stamp)
{
	return short_name(at, "JanFebMarAprMayJunJulAugSepOctNovDec", &stamp->month);
}

static const char *fraction(const char *at, int *ms)
{
	for (int scale = 100; fs_is_digit(*at); at++, scale /= 10)
		*ms += (*at - '0') * scale;
	return at;
}

static const char *zone(const char *at, struct stamp *stamp)
{
	const char *sign = at + (*at == ' '), *end;
	int hours, minutes = 0;

	if (*at == 'Z') {
		end = at + 1;
	} else if (fs_starts_with(sign, "UTC") || fs_starts_with(sign, "GMT")) {
		end = sign + 3;
	} else {
		end = digits(one_of(sign, "+-"), 2, 2, &hours);
		if (!end || hours > 14)
			return at;
		end = digits(end + (*end == ':'), 2, 2, &minutes) ?: end;
		stamp->zone = (*sign == '-' ? -1 : 1) * (hours * HOUR + minutes * MINUTE);
	}
	stamp->has_zone = true;
	return end;
}

static const char *time_of_day(const char *at, struct stamp *stamp)
{
	int hour, minute, second = 0;

	at = digits(one_of(digits(at, 1, 2, &hour), ":"), 2, 2, &minute);
	if (!at)
		return NULL;
	at = digits(one_of(at, ":"), 2, 2, &second) ?: at;
	if (one_of(at, ".,") && fs_is_digit(at[1]))
		at = fraction(at + 1, &stamp->ms);
	if (at[0] == ' ' && one_of(one_of(at + 1, "AP"), "M") && !fs_is_letter(at[3])) {
		hour = hour % 12 + (at[1] == 'P' ? 12 : 0);
		at += 3;
	}
	stamp->second = hour * HOUR + minute * MINUTE + second;
	return hour < 24 && minute < 60 && second <= 60 ? zone(at, stamp) : NULL;
}

/* "2026-07-04T12:40:00", "2026/07/04 12:40", "07/04/2026 12:40:00" and "04.07.2026 12:40:00". */
static const char *with_numbers(const char *at, struct stamp *stamp)
{
	const char *year = digits(at, 4, 4, &stamp->year);
	int first, second;

	if (year) {
		at = digits(one_of(year, "-/."), 1, 2, &stamp->month);
		at = digits(one_of(at, "-/."), 1, 2, &stamp->day);
	} else {
		const char *separator = digits(at, 1, 2, &first);

		at = digits(one_of(separator, "/."), 1, 2, &second);
		at = digits(one_of(at, "/."), 4, 4, &stamp->year);
		if (!at)
			return NULL;
		bool day_first = *separator == '.' || first > 12;

		stamp->month = day_first ? second : first;
		stamp->day = day_first ? first : second;
	}
	return time_of_day(one_of(at, " T_"), stamp);
}

/* Syslog's "Jul  4 12:40:00", OpenSM's with microseconds, and ctime()'s and date's with a year. */
static const char *with_names(const char *at, struct stamp *stamp)
{
	int unused, microseconds;
	const char *weekday = short_name(at, "MonTueWedThuFriSatSun", &unused), *more;

	if (weekday)
		at = blanks(one_of(weekday, ",") ?: weekday);
	if (at && fs_is_digit(*at) && weekday) { /* "Sat 04 Jul 2026", "Sat 2026-07-04" */
		more = blanks(month_name(blanks(digits(at, 1, 2, &stamp->day)), stamp));
		return more ? time_of_day(blanks(digits(more, 4, 4, &stamp->year)), stamp)
			    : with_numbers(at, stamp);
	}
	at = blanks(digits(blanks(month_name(at, stamp)), 1, 2, &stamp->day));
	at = time_of_day(blanks(digits(at, 4, 4, &stamp->year)) ?: at, stamp);
	if (!at)
		return NULL;
	if (!weekday) {
		more = digits(blanks(at), 6, 6, &microseconds);
		if (!more || *more != ' ')
			return at;
		stamp->ms = microseconds / 1000;
		return more;
	}
	/* A zone's name other than UTC may stand for several offsets, so it is skipped. */
	for (more = blanks(at); more && *more >= 'A' && *more <= 'Z';)
		more++;
	return digits(blanks(more) ?: more, 4, 4, &stamp->year) ?: at;
}

/* glog's and PyTorch's "E0704 12:40:00.1", "E704 12:40:00.1" and "E20260704 12:40:00.1". */
static const char *with_level(const char *at, struct stamp *stamp)
{
	int date;

	at = digits(one_of(at, "IWEF"), 3, 8, &date);
	if (!at)
		return NULL;
	stamp->year = date / 10000;
	stamp->month = date / 100 % 100;
	stamp->day = date % 100;
	return stamp->day ? time_of_day(blanks(at), stamp) : NULL;
}

/* UCX's "1783168800.250000". The first digit keeps other long numbers out, until 2033 and on. */
static const char *since_1970(const char *at, struct fs_log_time *time)
{
	int high, low, ms = 0;

	at = one_of(digits(digits(at, 1, 1, &high), 9, 9, &low), ".");
	if (!at || high < 1 || high > 2 || !fs_is_digit(*at))
		return NULL;
	at = fraction(at, &ms);
	*time = (struct fs_log_time){ (high * INT64_C(1000000000) + low) * 1000 + ms, true };
	return at;
}

static bool is_date(int year, int month, int day)
{
	static const uint8_t days[] = { 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31 };
	bool leap_day = month == 2 && year % 4 == 0;

	return year > 1970 && year < 2100 && month >= 1 && month <= 12 && day >= 1 &&
	       day <= days[month - 1] + leap_day;
}

/* timegm() would take longer than the rest of a line. Every fourth year to 2099 is a leap year. */
static int64_t midnight_of(int year, int month, int day)
{
	static const uint16_t before[] = { 0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334 };
	int leap_days = (year - (month <= 2)) / 4 - 1970 / 4;

	return (int64_t)((year - 1970) * 365 + leap_days + before[month - 1] + day - 1) * DAY;
}

static int64_t to_utc(struct fs_log_calendar *calendar, const struct stamp *stamp, int64_t midnight)
{
	time_t seconds = midnight + stamp->second;
	struct tm tm;

	if (stamp->has_zone)
		return seconds - stamp->zone;
	if (seconds / HOUR != calendar->local_hour && gmtime_r(&seconds, &tm)) {
		tm.tm_isdst = -1;
		calendar->local_hour = seconds / HOUR;
		calendar->local_offset = seconds - mktime(&tm);
	}
	return seconds - calendar->local_offset;
}

/* Takes the year nearest to the file's dated lines, or else the last before it was written. */
static int64_t guess_midnight(const struct fs_log_calendar *calendar, const struct stamp *stamp)
{
	int64_t latest = calendar->dated_ms ? calendar->dated_ms / 1000 + YEAR / 2
					    : calendar->written_ms / 1000 + 2 * DAY;
	int year = 1970 + FS_MIN(latest / (365 * DAY), 200);

	for (; year > 1970; year--)
		if (is_date(year, stamp->month, stamp->day) &&
		    midnight_of(year, stamp->month, stamp->day) <= latest)
			return midnight_of(year, stamp->month, stamp->day);
	return 0;
}

/*
 * A time alone lies near the file's dated lines. Without those it must be shortly before the file
 * was written: if it is not, the file may be a copy, and a wrong day is worse than none.
 */
static int64_t guess_day(struct fs_log_calendar *calendar, const struct stamp *stamp)
{
	int64_t near = (calendar->dated_ms ?: calendar->written_ms) / 1000;
	int64_t seconds = to_utc(calendar, stamp, near / DAY * DAY);

	while (seconds - near > DAY / 2)
		seconds -= DAY;
	while (near - seconds > DAY / 2)
		seconds += DAY;
	return calendar->dated_ms || llabs(near - seconds) <= 10 * MINUTE ? seconds : 0;
}

const char *fs_log_scan_stamp(struct fs_log_calendar *calendar, const char *at,
			      struct fs_log_time *time)
{
	static const char *(*const spellings[])(const char *,
						struct stamp *) = { with_numbers, with_names,
								    with_level, time_of_day };
	const char *end = NULL;
	struct stamp stamp;
	int64_t seconds;

	if (!fs_is_digit(*at) && (*at < 'A' || *at > 'Z'))
		return NULL;
	for (size_t i = 0; i < FS_COUNT(spellings) && !end; i++) {
		stamp = (struct stamp){ 0 };
		end = spellings[i](at, &stamp);
	}
	if (!end) {
		end = since_1970(at, time);
		if (end)
			calendar->dated_ms = time->ms;
		return end;
	}
	if (stamp.year) {
		if (!is_date(stamp.year, stamp.month, stamp.day))
			return NULL;
		seconds = to_utc(calendar, &stamp, midnight_of(stamp.year, stamp.month, stamp.day));
		calendar->dated_ms = seconds * 1000;
	} else if (stamp.month || stamp.day) {
		int64_t midnight = guess_midnight(calendar, &stamp);

		if (!midnight)
			return NULL;
		seconds = to_utc(calendar, &stamp, midnight);
	} else {
		if (end - at < (ptrdiff_t)strlen("1:00:00"))
			return NULL; /* more likely a duration */
		seconds = guess_day(calendar, &stamp);
	}
	*time = (struct fs_log_time){ seconds > 0 ? seconds * 1000 + stamp.ms : 0, stamp.has_zone };
	return end;
}
