#include "util/when.h"

#include <inttypes.h>
#include <stdio.h>

#include "util/scan.h"

#define LAST_SECOND INT64_C(253402300799) /* of the year 9999 */

/* From the longest down. The first name is the one that is printed. */
static const struct fs_unit units[] = {
	{ "d day days", FS_DAY },
	{ "h hour hours", FS_HOUR },
	{ "m min mins minute minutes", FS_MINUTE },
	{ "s sec secs second seconds", FS_SECOND },
	{ "ms msec", FS_MILLISECOND },
	{ NULL },
};

static bool is_end(const char *at)
{
	return !*fs_skip_blanks(at);
}

enum { LONGEST_TEXT = 128 };

/* Pasted text has no-break spaces. What is too long to be a time becomes empty. */
static const char *plain_copy(char copy[LONGEST_TEXT], const char *text)
{
	if (snprintf(copy, LONGEST_TEXT, "%s", text) >= LONGEST_TEXT)
		return "";
	return fs_plain_spaces(copy);
}

bool fs_duration_parse(const char *text, uint64_t bare_ns, uint64_t *ns)
{
	char copy[LONGEST_TEXT];
	const char *at = plain_copy(copy, text);

	return fs_scan_quantity(&at, units, bare_ns, ns) && is_end(at);
}

struct fs_time_name fs_duration_name(uint64_t ns)
{
	const struct fs_unit *unit = units;
	struct fs_time_name name;

	while (unit[1].names && (ns % unit->scale || !ns))
		unit++;
	snprintf(name.text, sizeof(name.text), "%" PRIu64 "%.*s", ns / unit->scale,
		 (int)strcspn(unit->names, " "), unit->names);
	return name;
}

/* The nanoseconds of ".250", if that is next. */
static long scan_fraction(const char **at)
{
	long ns = 0;

	if (**at != '.')
		return 0;
	(*at)++;
	for (long scale = FS_SECOND / 10; **at >= '0' && **at <= '9'; (*at)++, scale /= 10)
		ns += (**at - '0') * scale;
	return ns;
}

static bool parse_since_1970(const char *at, struct timespec *moment)
{
	uint64_t seconds;

	if (!fs_scan_words(&at, "@") || !fs_scan_decimal(&at, &seconds) || seconds > LAST_SECOND)
		return false;
	*moment = (struct timespec){ seconds, scan_fraction(&at) };
	return is_end(at);
}

static bool parse_relative(const char *at, int64_t now_ms, struct timespec *moment)
{
	uint64_t ns = 0;

	if (!fs_scan_words(&at, "now") &&
	    !(fs_scan_quantity(&at, units, FS_SECOND, &ns) && fs_scan_words(&at, "ago")))
		return false;
	int64_t ms = FS_MAX(now_ms - (int64_t)(ns / FS_MILLISECOND), 0);

	*moment = (struct timespec){ ms / 1000, ms % 1000 * FS_MILLISECOND };
	return now_ms && is_end(at);
}

/* Moves past the first of the formats that fits. */
static bool scan_any(const char **at, const char *const *formats, struct tm *tm)
{
	for (; *formats; formats++) {
		struct tm tried = *tm;
		const char *end = strptime(*at, *formats, &tried);

		if (end) {
			*tm = tried;
			*at = end;
			return true;
		}
	}
	return false;
}

static time_t local_seconds(struct tm tm, int more_days)
{
	tm.tm_mday += more_days;
	tm.tm_isdst = -1;
	return mktime(&tm);
}

/* A time without a date lies just after `near_ms` if `after` is set, otherwise just before it. */
static bool parse_calendar(const char *at, int64_t near_ms, bool after, struct timespec *moment)
{
	static const char *const dates[] = { " %Y-%m-%d", " %m/%d/%Y", " %d.%m.%Y", NULL };
	static const char *const times[] = { " %H:%M:%S", " %H:%M", "T%H:%M:%S", "T%H:%M", NULL };
	static const char *const zones[] = { " %z", NULL };
	time_t near = near_ms / 1000;
	struct tm tm;

	if (!localtime_r(&near, &tm))
		return false;
	tm.tm_hour = tm.tm_min = tm.tm_sec = 0;
	bool has_date = scan_any(&at, dates, &tm), has_time = scan_any(&at, times, &tm);

	moment->tv_nsec = has_time ? scan_fraction(&at) : 0;
	bool has_zone = has_date && has_time && scan_any(&at, zones, &tm);
	struct tm normal = { .tm_year = tm.tm_year, .tm_mon = tm.tm_mon, .tm_mday = tm.tm_mday };
	int64_t midnight = timegm(&normal);

	if (!(has_date || (has_time && near_ms)) || !is_end(at))
		return false;
	/* strptime() lets 31 February and the year 26 through. */
	if (normal.tm_mday != tm.tm_mday || tm.tm_year < 70)
		return false;
	moment->tv_sec = local_seconds(tm, 0);
	int64_t ms = (int64_t)moment->tv_sec * 1000;

	if (has_zone)
		moment->tv_sec =
			midnight + tm.tm_hour * 3600 + tm.tm_min * 60 + tm.tm_sec - tm.tm_gmtoff;
	else if (!has_date && (after ? ms < near_ms : ms > near_ms))
		moment->tv_sec = local_seconds(tm, after ? 1 : -1);
	return true;
}

bool fs_moment_parse(const char *text, int64_t now_ms, int64_t after_ms, struct timespec *moment)
{
	char copy[LONGEST_TEXT];

	text = plain_copy(copy, text);
	return parse_since_1970(text, moment) || parse_relative(text, now_ms, moment) ||
	       parse_calendar(text, after_ms ?: now_ms, after_ms, moment);
}

static int64_t ms_of(struct timespec moment)
{
	return (int64_t)moment.tv_sec * 1000 + moment.tv_nsec / (long)FS_MILLISECOND;
}

static int parse(const char *text, int64_t now_ms, int64_t after_ms, int64_t *ms,
		 struct fs_error *err)
{
	struct timespec moment;

	if (!fs_moment_parse(text, now_ms, after_ms, &moment))
		return fs_fail(err, -EINVAL,
			       "'%s' is no time: give HH:MM[:SS], a date as mm/dd/YYYY, dd.mm.YYYY "
			       "or YYYY-mm-dd, a date and a time, or \"N minutes ago\"",
			       text);
	*ms = FS_MAX(ms_of(moment), 1); /* 0 would mean that none was given */
	return 0;
}

static bool is_ago(const char *text, int64_t now_ms)
{
	char copy[LONGEST_TEXT];
	struct timespec moment;

	return text && parse_relative(plain_copy(copy, text), now_ms, &moment);
}

int fs_period_parse(struct fs_period *period, const char *begin, const char *end, int64_t now_ms,
		    struct fs_error *err)
{
	*period = (struct fs_period){ .begin_is_ago = is_ago(begin, now_ms),
				      .end_is_ago = is_ago(end, now_ms) };
	if ((begin && parse(begin, now_ms, 0, &period->begin_ms, err)) ||
	    (end && parse(end, now_ms, period->begin_ms, &period->end_ms, err)))
		return -EINVAL;
	if (end && period->end_ms < period->begin_ms)
		return fs_fail(err, -EINVAL, "the end, %s, is before the begin, %s",
			       fs_time_local(period->end_ms).text,
			       fs_time_local(period->begin_ms).text);
	return 0;
}

int64_t fs_wall_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return ms_of(now);
}

struct fs_time_name fs_time_local(int64_t ms)
{
	struct fs_time_name name = { "" };
	time_t seconds = ms / 1000;
	struct tm tm;

	if (localtime_r(&seconds, &tm))
		strftime(name.text, sizeof(name.text), "%F %T", &tm);
	return name;
}

struct fs_time_name fs_time_utc(int64_t ms)
{
	struct fs_time_name name = { "" };
	time_t seconds = ms / 1000;
	struct tm tm;

	if (gmtime_r(&seconds, &tm)) {
		size_t length = strftime(name.text, sizeof(name.text), "%FT%T", &tm);

		snprintf(name.text + length, sizeof(name.text) - length, ".%03dZ",
			 (int)(ms % 1000));
	}
	return name;
}

struct fs_time_name fs_rough_duration(uint64_t seconds)
{
	static const uint64_t steps[] = { FS_DAY, FS_HOUR, FS_MINUTE };
	uint64_t ns = FS_MIN(seconds, UINT32_MAX) * FS_SECOND;

	for (size_t i = 0; i < FS_COUNT(steps); i++)
		if (ns >= 2 * steps[i])
			return fs_duration_name(ns - ns % steps[i]);
	return fs_duration_name(ns);
}
