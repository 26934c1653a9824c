#include "util/when.h"

#include <stdio.h>
#include <time.h>

#include "util/scan.h"

#define LAST_SECOND INT64_C(253402300799) /* of the year 9999 */

static bool parse_relative(const char *at, int64_t now_ms, int64_t *ms)
{
	static const struct {
		const char *name;
		unsigned seconds;
	} units[] = { { "second", 1 }, { "minute", 60 }, { "hour", 3600 }, { "day", 86400 } };
	uint64_t count;

	if (fs_scan_words(&at, "now")) {
		*ms = now_ms;
		return !*fs_skip_blanks(at);
	}
	bool absolute = fs_scan_words(&at, "@");

	if (!fs_scan_decimal(&at, &count) || count > LAST_SECOND)
		return false;
	if (absolute) {
		*ms = count * 1000;
		return !*fs_skip_blanks(at);
	}
	for (size_t i = 0; i < FS_COUNT(units); i++) {
		if (!fs_scan_words(&at, units[i].name))
			continue;
		fs_scan_words(&at, "s");
		*ms = now_ms - (int64_t)FS_MIN(count * units[i].seconds, LAST_SECOND) * 1000;
		return fs_scan_words(&at, "ago") && !*fs_skip_blanks(at);
	}
	return false;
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

static int64_t local_ms(struct tm tm, int more_days)
{
	tm.tm_mday += more_days;
	tm.tm_isdst = -1;
	return (int64_t)mktime(&tm) * 1000;
}

/* A time without a date lies just after `near_ms` if `after` is set, otherwise just before it. */
static bool parse_absolute(const char *at, int64_t near_ms, bool after, int64_t *ms)
{
	static const char *const dates[] = { " %Y-%m-%d", " %m/%d/%Y", " %d.%m.%Y", NULL };
	static const char *const times[] = { " %H:%M:%S", " %H:%M", "T%H:%M:%S", "T%H:%M", NULL };
	static const char *const zones[] = { " %z", NULL };
	time_t near = near_ms / 1000;
	unsigned fraction = 0;
	struct tm tm;

	if (!localtime_r(&near, &tm))
		return false;
	tm.tm_hour = tm.tm_min = tm.tm_sec = 0;
	bool has_date = scan_any(&at, dates, &tm), has_time = scan_any(&at, times, &tm);

	if (has_time && *at == '.')
		for (unsigned scale = 100; *++at >= '0' && *at <= '9'; scale /= 10)
			fraction += (*at - '0') * scale;
	bool has_zone = has_date && has_time && scan_any(&at, zones, &tm);
	struct tm normal = { .tm_year = tm.tm_year, .tm_mon = tm.tm_mon, .tm_mday = tm.tm_mday };
	int64_t midnight = timegm(&normal);

	/* strptime() lets 31 February and the year 26 through. */
	if (!(has_date || has_time) || *fs_skip_blanks(at) || normal.tm_mday != tm.tm_mday ||
	    tm.tm_year < 70)
		return false;
	*ms = local_ms(tm, 0);
	if (has_zone)
		*ms = (midnight + tm.tm_hour * 3600 + tm.tm_min * 60 + tm.tm_sec - tm.tm_gmtoff) *
		      1000;
	else if (!has_date && (after ? *ms < near_ms : *ms > near_ms))
		*ms = local_ms(tm, after ? 1 : -1);
	*ms += fraction;
	return true;
}

static int parse(const char *text, int64_t now_ms, int64_t after_ms, int64_t *ms,
		 struct fs_error *err)
{
	if (!parse_relative(text, now_ms, ms) &&
	    !parse_absolute(text, after_ms ? after_ms : now_ms, after_ms, ms))
		return fs_fail(err, -EINVAL,
			       "'%s' is no time: give HH:MM[:SS], a date as mm/dd/YYYY, dd.mm.YYYY "
			       "or YYYY-mm-dd, a date and a time, or \"N minutes ago\"",
			       text);
	*ms = FS_MAX(*ms, 1);
	return 0;
}

int fs_period_parse(struct fs_period *period, const char *begin, const char *end, int64_t now_ms,
		    struct fs_error *err)
{
	*period = (struct fs_period){ 0 };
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
	return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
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
