#include "perfmgr/options.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "history/store.h"
#include "mad/engine.h"
#include "source/state_dir.h"
#include "util/scan.h"
#include "util/when.h"

enum { SECOND = 1000, MINUTE = 60 * SECOND, HOUR = 60 * MINUTE, DAY = 24 * HOUR };
#define YEAR (UINT64_C(366) * DAY)

enum type { TEXT, ADDRESS, NUMBER, DURATION, SIZE, SWITCH, SHARD };
enum { RELOADS, NEEDS_RESTART };

#define AT(member)                                   \
	offsetof(struct fs_perfmgr_options, member), \
		sizeof(((struct fs_perfmgr_options *)0)->member)

static const struct option_row {
	const char *name;
	size_t offset, size;
	enum type type;
	bool needs_restart;
	uint64_t min, max;
} rows[] = {
	{ "state-dir", AT(state_dir), TEXT, NEEDS_RESTART },
	{ "listen", AT(listen), ADDRESS, NEEDS_RESTART },
	{ "shard", AT(shard), SHARD, NEEDS_RESTART },
	{ "ca", AT(ca), TEXT, NEEDS_RESTART },
	{ "port", AT(port), NUMBER, NEEDS_RESTART, 1, FS_MAX_PORTS },
	{ "window", AT(window), NUMBER, NEEDS_RESTART, 1, FS_MAD_MAX_WINDOW },
	{ "max-rate", AT(max_rate), NUMBER, NEEDS_RESTART, 0, UINT32_MAX },
	{ "timeout", AT(timeout_ms), NUMBER, NEEDS_RESTART, 1, FS_MAD_MAX_TIMEOUT_MS },
	{ "m-key", AT(m_key), NUMBER, NEEDS_RESTART, 0, UINT64_MAX },
	{ "m-key-file", AT(m_key_file), TEXT, NEEDS_RESTART },
	{ "interval", AT(interval_ms), DURATION, RELOADS, 1, DAY },
	{ "rediscover", AT(rediscover_ms), DURATION, RELOADS, 100, YEAR },
	{ "max-size", AT(max_size), SIZE, RELOADS, FS_STORE_MIN_SIZE, UINT64_C(10000000000000) },
	{ "reset-counters", AT(reset_counters), SWITCH, RELOADS },
	{ "settings", AT(settings), TEXT, RELOADS },
	{ "node-name-map", AT(name_map), TEXT, RELOADS },
	{ "alarm-window", AT(alarm_window_ms), DURATION, RELOADS, 100, YEAR },
	{ "congestion-window", AT(congestion_window_ms), DURATION, RELOADS, 100, DAY },
	{ "quiet-time", AT(quiet_ms), DURATION, RELOADS, 100, YEAR },
	{ "hook", AT(hook), TEXT, RELOADS },
	{ "hook-timeout", AT(hook_timeout_ms), DURATION, RELOADS, 100, DAY },
	{ "hook-rate", AT(hook_rate), NUMBER, RELOADS, 1, 6000 },
};
_Static_assert(FS_COUNT(rows) == FS_PERFMGR_OPTION_COUNT, "the header counts the options");

void fs_perfmgr_options_init(struct fs_perfmgr_options *options)
{
	*options = (struct fs_perfmgr_options){
		.state_dir = FS_DEFAULT_STATE_DIR,
		.listen = "127.0.0.1:9315",
		.shard = { 0, 1 },
		.rediscover_ms = 5 * MINUTE,
		.alarm_window_ms = HOUR,
		.congestion_window_ms = 30 * SECOND,
		.quiet_ms = HOUR,
		.hook_timeout_ms = 30 * SECOND,
		.hook_rate = 30,
		.max_size = UINT64_C(10000000000),
	};
}

const char *fs_perfmgr_option_name(unsigned index, bool *is_switch)
{
	*is_switch = rows[index].type == SWITCH;
	return rows[index].name;
}

static bool parse_duration(const char *text, uint64_t *ms)
{
	bool good = fs_duration_parse(text, FS_SECOND, ms);

	*ms /= FS_MILLISECOND;
	return good;
}

static bool parse_size(const char *text, uint64_t *bytes)
{
	static const struct fs_unit units[] = {
		{ "b", 1 },	   { "k kb", 1e3 },   { "m mb", 1e6 },	 { "g gb", 1e9 },
		{ "t tb", 1e12 },  { "kib", 0x1p10 }, { "mib", 0x1p20 }, { "gib", 0x1p30 },
		{ "tib", 0x1p40 }, { NULL },
	};

	return fs_scan_quantity(&text, units, 1, bytes) && !*fs_skip_blanks(text);
}

static bool parse_switch(const char *text, bool *value)
{
	static const char *const words[] = { "no", "yes", "false", "true", "off", "on", "0", "1" };

	for (size_t i = 0; i < FS_COUNT(words); i++) {
		if (!strcasecmp(text, words[i])) {
			*value = i % 2;
			return true;
		}
	}
	return false;
}

static bool parse_shard(const char *at, struct fs_shard *shard)
{
	uint64_t index, count;

	if (!fs_scan_decimal(&at, &index) || !fs_scan_words(&at, "/") ||
	    !fs_scan_decimal(&at, &count) || *at || !index || index > count ||
	    count > FS_MAX_SHARDS)
		return false;
	*shard = (struct fs_shard){ index - 1, count };
	return true;
}

bool fs_parse_listen(const char *text, struct fs_listen *listen)
{
	const char *colon = strrchr(text, ':');
	size_t length = colon ? colon - text : 0;
	bool bracketed = length > 2 && *text == '[' && colon[-1] == ']';
	uint64_t port;

	if (length >= sizeof(listen->host) ||
	    !fs_parse_number(colon ? colon + 1 : text, UINT16_MAX, &port))
		return false;
	*listen = (struct fs_listen){ "127.0.0.1" };
	if (length)
		snprintf(listen->host, sizeof(listen->host), "%.*s", (int)length - 2 * bracketed,
			 text + bracketed);
	snprintf(listen->port, sizeof(listen->port), "%u", (uint16_t)port);
	return true;
}

static int set_text(const struct option_row *row, char *member, const char *text,
		    struct fs_error *err)
{
	if (strlen(text) >= row->size)
		return fs_fail(err, -EINVAL, "%s takes at most %zu bytes", row->name,
			       row->size - 1);
	strncpy(member, text, row->size); /* padded, since options are compared as bytes */
	return 0;
}

static int set(const struct option_row *row, void *member, const char *text, struct fs_error *err)
{
	uint64_t *number = member;

	switch (row->type) {
	case TEXT:
		return set_text(row, member, text, err);
	case ADDRESS:
		if (!strcasecmp(text, "none") || fs_parse_listen(text, &(struct fs_listen){ "" }))
			return set_text(row, member, text, err);
		return fs_fail(err, -EINVAL, "%s takes ADDRESS:PORT or none, not '%s'", row->name,
			       text);
	case NUMBER:
		if (fs_parse_number(text, row->max, number) && *number >= row->min)
			return 0;
		return fs_fail(err, -EINVAL,
			       "%s takes a number from %" PRIu64 " to %" PRIu64 ", not '%s'",
			       row->name, row->min, row->max, text);
	case DURATION:
		if (parse_duration(text, number) && *number >= row->min && *number <= row->max)
			return 0;
		return fs_fail(err, -EINVAL,
			       "%s takes a time from %g s to %" PRIu64
			       " d, such as 30 or 5m, not '%s'",
			       row->name, row->min / 1e3, row->max / DAY, text);
	case SIZE:
		if (parse_size(text, number) && *number >= row->min && *number <= row->max)
			return 0;
		return fs_fail(err, -EINVAL, "%s takes a size from 1MB to 10TB, not '%s'",
			       row->name, text);
	case SWITCH:
		if (parse_switch(text, member))
			return 0;
		return fs_fail(err, -EINVAL, "%s takes yes or no, not '%s'", row->name, text);
	default:
		if (parse_shard(text, member))
			return 0;
		return fs_fail(err, -EINVAL,
			       "shard takes I/N, with I from 1 to N and N at most %d, not '%s'",
			       FS_MAX_SHARDS, text);
	}
}

int fs_perfmgr_option_set(struct fs_perfmgr_options *options, const char *name, const char *value,
			  struct fs_error *err)
{
	for (const struct option_row *row = rows; row < rows + FS_COUNT(rows); row++)
		if (!strcasecmp(name, row->name))
			return set(row, (char *)options + row->offset, value, err);
	return fs_fail(err, -EINVAL, "there is no option '%s'; the nearest is '%s'", name,
		       fs_nearest_word(name, &rows[0].name, FS_COUNT(rows), sizeof(rows[0])));
}

/* Cuts a comment and quotes from a value. */
static char *bare_value(char *value)
{
	char *end = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;

	if (end && strchr("#", *fs_skip_blanks(end + 1))) {
		*end = '\0';
		return value + 1;
	}
	for (char *at = value; *at; at++) {
		if (*at == '#' && (at == value || fs_is_blank(at[-1]))) {
			*at = '\0';
			break;
		}
	}
	return fs_trim(value);
}

static int read_line(struct fs_perfmgr_options *options, char *name, struct fs_error *err)
{
	char *end = name + strcspn(name, " \t=:"), *value = fs_trim(end);

	if (*value == '=' || *value == ':')
		value = fs_trim(value + 1);
	*end = '\0';
	for (char *at = name; *at; at++)
		if (*at == '_')
			*at = '-';
	return fs_perfmgr_option_set(options, name + strspn(name, "-"), bare_value(value), err);
}

int fs_perfmgr_options_read(struct fs_perfmgr_options *options, struct fs_input *in,
			    struct fs_error *err)
{
	struct fs_error cause;
	char *line;
	int status;

	while ((status = fs_input_line(in, &line, err)) > 0) {
		line = fs_trim(fs_plain_spaces(line));
		/* Such a file is one line, and a comment at its top would hide all of it. */
		if (strchr(line, '\r'))
			return fs_fail_at(err, in, -EINVAL,
					  "lines end in CR alone; save it with LF");
		if (*line && *line != '#' && read_line(options, line, &cause))
			return fs_fail_at(err, in, -EINVAL, "%s", cause.text);
	}
	return status;
}

const char *fs_perfmgr_options_pin(struct fs_perfmgr_options *next,
				   const struct fs_perfmgr_options *running)
{
	const char *differed = NULL;

	for (const struct option_row *row = rows; row < rows + FS_COUNT(rows); row++) {
		char *to = (char *)next + row->offset;
		const char *from = (const char *)running + row->offset;

		if (row->needs_restart && memcmp(to, from, row->size) != 0) {
			memcpy(to, from, row->size);
			differed = row->name;
		}
	}
	return differed;
}
