#include "source/margin.h"

#include <ctype.h>

#include "source/loader.h"
#include "util/scan.h"

#define DIGITS "0123456789"

/* "Tue Dec  1 " has two of these. */
static const char *after_names(const char *at)
{
	for (int names = 0;
	     names < 2 && isupper((unsigned char)at[0]) && islower((unsigned char)at[1]) &&
	     islower((unsigned char)at[2]) && at[3] == ' ';
	     names++)
		at += 4;
	return at;
}

/* "2026-12-01T10:00:01.5+01:00", "Dec 01 10:00:01" or "10:00:01". NULL if there is no such time. */
static const char *after_clock(const char *at)
{
	at = after_names(at);
	if (!isdigit((unsigned char)*fs_skip_blanks(at)))
		return NULL;
	at += strspn(at, DIGITS "-/. T_");
	for (int field = 0; field < 2; field++, at += 3)
		if (*at != ':' || strspn(at + 1, DIGITS) != 2)
			return NULL;
	at += strspn(at, DIGITS ".,Z");
	return *at == '+' || *at == '-' ? at + 1 + strspn(at + 1, DIGITS ":") : at;
}

/* In brackets, a year or a zone may follow, or the time may be in seconds: "[  12.345]". */
static const char *after_time(const char *at)
{
	if (*at == '[') {
		const char *end = after_clock(at + 1), *dot = at + 1 + strspn(at + 1, DIGITS " ");

		if (end)
			end += strcspn(end, "]");
		else if (*dot == '.')
			end = dot + 1 + strspn(dot + 1, DIGITS);
		return end && *end == ']' ? end + 1 : NULL;
	}
	const char *end = after_clock(at);

	if (end && *end == ':')
		end++;
	return end && (!*end || fs_is_blank(*end)) ? end : NULL;
}

size_t fs_margin_length(const char *line)
{
	const char *at = line;

	for (const char *next; (next = *at == '>' ? at + 1 : after_time(at));)
		at = fs_skip_blanks(next);
	return at - line;
}

const struct fs_reader *fs_reader_behind_margin(const char *line)
{
	const char *rest = line + fs_margin_length(line);

	if (rest == line || !*rest || fs_reader_claiming(line))
		return NULL;
	const struct fs_reader *reader = fs_reader_claiming(rest);

	if (!reader && (rest = fs_text_after_host(rest)) && *rest)
		reader = fs_reader_claiming(rest);
	return reader && reader->line && reader->rank != FS_RANK_NAMES ? reader : NULL;
}
