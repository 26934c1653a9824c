#include "util/deadline.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

#include "util/scan.h"

enum { MONTHS = 12, FIRST_YEAR = 1971, LAST_YEAR = 9999 };

/* A number, or the name of a month. */
struct piece {
	unsigned value;
	bool is_name;
	char after;
};

/* From 1, the name that begins with the three or more letters at `*at`; or 0. */
static unsigned scan_name(const char **at, const char *const *names, unsigned count)
{
	size_t length = 0;

	while (isalpha((uint8_t)(*at)[length]))
		length++;
	for (unsigned i = 0; length >= 3 && i < count; i++) {
		if (strncasecmp(*at, names[i], length) != 0)
			continue;
		*at += length;
		return i + 1;
	}
	return 0;
}

/* English names, whatever the locale. */
static bool scan_piece(const char **at, struct piece *piece)
{
	static const char *const months[MONTHS] = {
		"january", "february", "march",	    "april",   "may",	   "june",
		"july",	   "august",   "september", "october", "november", "december"
	};
	static const char *const endings[] = { "st", "nd", "rd", "th" };
	uint64_t number;

	*at += strspn(*at, " \t,./-");
	piece->value = scan_name(at, months, MONTHS);
	piece->is_name = piece->value;
	if (!piece->is_name) {
		if (!fs_scan_decimal(at, &number) || number > LAST_YEAR)
			return false;
		piece->value = number;
		for (size_t i = 0; i < FS_COUNT(endings) && isalpha((uint8_t) * *at); i++)
			fs_scan_words(at, endings[i]);
	}
	piece->after = **at;
	return true;
}

/* The rest of `text`, after the date that it begins with; NULL if it has none. */
static const char *scan_date(const char *at, struct tm *date, bool *is_ambiguous)
{
	static const char *const days[] = { "monday", "tuesday",  "wednesday", "thursday",
					    "friday", "saturday", "sunday" };
	struct piece first, second, third;

	scan_name(&at, days, FS_COUNT(days));
	if (!scan_piece(&at, &first) || !scan_piece(&at, &second) || !scan_piece(&at, &third) ||
	    third.is_name || (first.is_name && second.is_name))
		return NULL;
	struct piece day = first, month = second, year = third;

	if (first.value >= FIRST_YEAR) {
		year = first;
		day = third;
	} else if (first.is_name || (!second.is_name && second.value > MONTHS)) {
		month = first;
		day = second;
	} else {
		/* Where dots are written, the day always comes first. */
		*is_ambiguous = !second.is_name && first.after != '.' && first.value <= MONTHS &&
				first.value != second.value;
	}
	*date = (struct tm){ .tm_year = (int)year.value - 1900,
			     .tm_mon = (int)month.value - 1,
			     .tm_mday = (int)day.value };
	return year.value >= FIRST_YEAR ? at : NULL;
}

int fs_deadline_parse(const char *text, int64_t *ms, struct fs_error *err)
{
	struct tm date;
	struct timespec moment;
	bool is_ambiguous = false;
	const char *time = scan_date(fs_skip_blanks(text), &date, &is_ambiguous);
	char plain[128] = "";

	if (time) {
		time += strspn(time, " \t,");
		fs_scan_words(&time, "at");
		snprintf(plain, sizeof(plain), "%d-%d-%d%s%s", date.tm_year + 1900, date.tm_mon + 1,
			 date.tm_mday, *time == 'T' ? "" : " ", *time ? time : "23:59:59");
	}
	if (!fs_moment_parse(plain, 0, 0, &moment))
		return fs_fail(err, -EINVAL,
			       "'%s' is no date: write YYYY-MM-DD, with or without HH:MM", text);
	if (is_ambiguous)
		return fs_fail(err, -EINVAL,
			       "'%s' could mean two days: write %d-%02d-%02d or %d-%02d-%02d", text,
			       date.tm_year + 1900, date.tm_mon + 1, date.tm_mday,
			       date.tm_year + 1900, date.tm_mday, date.tm_mon + 1);
	*ms = ((int64_t)moment.tv_sec + !*time) * 1000 + moment.tv_nsec / (long)FS_MILLISECOND;
	return 0;
}

struct fs_time_name fs_deadline_name(int64_t ms)
{
	struct fs_time_name before = fs_time_local(ms - 1000);
	char *time = strstr(before.text, " 23:59:59");

	if (!time)
		return fs_time_local(ms);
	*time = '\0';
	return before;
}
