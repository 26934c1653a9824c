#include "perfmgr/options.h"

#include <stdio.h>
#include <strings.h>

#include "history/store.h"
#include "source/state_dir.h"
#include "util/config.h"
#include "util/scan.h"

#define DEFAULT_LISTEN "127.0.0.1:9315"
#define GIGABYTE UINT64_C(1000000000)

static int set_shard(const struct fs_option *option, void *member, const char *text,
		     struct fs_error *err)
{
	const char *at = text;
	uint64_t index, count;

	if (!fs_scan_decimal(&at, &index) || !fs_scan_words(&at, "/") ||
	    !fs_scan_decimal(&at, &count) || *at || !index || index > count ||
	    count > FS_MAX_SHARDS)
		return fs_fail(err, -EINVAL,
			       "%s takes I/N, with I from 1 to N and N at most %d, not '%s'",
			       option->name, FS_MAX_SHARDS, text);
	*(struct fs_shard *)member = (struct fs_shard){ index - 1, count };
	return 0;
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

static int set_listen(const struct fs_option *option, void *member, const char *text,
		      struct fs_error *err)
{
	if (!strcasecmp(text, "none") || fs_parse_listen(text, &(struct fs_listen){ "" }))
		return fs_option_text(option, member, text, err);
	return fs_fail(err, -EINVAL, "%s takes ADDRESS:PORT or none, not '%s'", option->name, text);
}

static int set_name(const struct fs_option *option, void *member, const char *text,
		    struct fs_error *err)
{
	int status = *text ? fs_daemon_name_check(option->name, text, err) : 0;

	return status ?: fs_option_text(option, member, text, err);
}

/* Lists add up, as they do for `check`, and "none" starts over. */
static int set_skip(const struct fs_option *option, void *member, const char *list,
		    struct fs_error *err)
{
	unsigned skipped = *(unsigned *)member;

	do {
		list += strspn(list, " \t");
		size_t length = strcspn(list, ", \t");
		unsigned readings = fs_phy_readings_named(list, length);

		if (length == strlen("none") && !strncasecmp(list, "none", length))
			skipped = 0;
		else if (!readings)
			return fs_fail(err, -EINVAL,
				       "%s takes phy, rates, histograms, retransmissions, status, "
				       "reasons, modules, sensors or none, not '%.*s'",
				       option->name, (int)length, list);
		skipped |= readings;
		list += length + strspn(list + length, ", \t");
	} while (*list);
	*(unsigned *)member = skipped;
	return 0;
}

#define AT(member) FS_OPTION_AT(struct fs_perfmgr_options, member)
#define TIME(member, least_ms, most)                                      \
	.type = fs_option_milliseconds, AT(member), .bare_ns = FS_SECOND, \
	.min = FS_MILLISECOND * (least_ms), .max = (most)

static const struct fs_option rows[] = {
	{ "name", "NAME", "the fabric's, on alarms, metrics and the log",
	  .group = FS_OPTIONS_DAEMON_START, .type = set_name, AT(name) },
	{ "state-dir", "DIR", "history and console socket (" FS_DEFAULT_STATE_DIR ")",
	  .group = FS_OPTIONS_DAEMON_START, .type = fs_option_text, AT(state_dir) },
	{ "interval", "S", "between sweeps (1; on Omni-Path 10)", .group = FS_OPTIONS_INTERVAL,
	  TIME(interval_ms, 1, FS_DAY) },
	{ "listen", "ADDR:PORT", "for /metrics, or none (" DEFAULT_LISTEN ")",
	  .group = FS_OPTIONS_DAEMON_START, .type = set_listen, AT(listen) },
	{ "max-size", "SIZE", "thin old history to stay under it (10GB)",
	  .group = FS_OPTIONS_DAEMON, .type = fs_option_size, AT(max_size),
	  .min = FS_STORE_MIN_SIZE, .max = 10000 * GIGABYTE },
	{ "shard", "I/N", "read only the Ith of N parts of the fabric",
	  .group = FS_OPTIONS_DAEMON_START, .type = set_shard, AT(shard) },
	{ "reset-counters", NULL, "reset counters in the devices before they stick",
	  .group = FS_OPTIONS_DAEMON, .type = fs_option_switch, AT(reset_counters),
	  .negatable = true },
	{ "settings", "FILE", "the limits and silences of `fabscope check`",
	  .group = FS_OPTIONS_DAEMON, .type = fs_option_text, AT(settings) },
	{ "quiet-time", "S", .group = FS_OPTIONS_DAEMON, TIME(quiet_ms, 100, FS_YEAR) },
	{ "hook", "PROGRAM", "run it for each alarm, with JSON on its stdin",
	  .group = FS_OPTIONS_DAEMON, .type = fs_option_text, AT(hook) },
	{ "phy-interval", "S", .group = FS_OPTIONS_DAEMON, TIME(phy_interval_ms, 100, FS_DAY) },
	{ "skip", "LIST", .group = FS_OPTIONS_DAEMON, .type = set_skip, AT(skip_phy) },
	{ "module-interval", "S", .group = FS_OPTIONS_DAEMON,
	  TIME(module_interval_ms, 100, FS_YEAR) },
	{ "hook-timeout", "S", .group = FS_OPTIONS_DAEMON, TIME(hook_timeout_ms, 100, FS_DAY) },
	{ "hook-retry", "S", .group = FS_OPTIONS_DAEMON, TIME(hook_retry_ms, 0, FS_YEAR) },
	{ "hook-rate", "N", .group = FS_OPTIONS_DAEMON, .type = fs_option_number, AT(hook_rate),
	  .min = 1, .max = 6000 },
	{ "rediscover", "S", .group = FS_OPTIONS_DAEMON, TIME(rediscover_ms, 100, FS_YEAR) },
	{ "survey-rate", "N", .group = FS_OPTIONS_DAEMON, .type = fs_option_number, AT(survey_rate),
	  .min = 10, .max = 100000 },
	{ "alarm-window", "S", .group = FS_OPTIONS_DAEMON, TIME(alarm_window_ms, 100, FS_YEAR) },
	{ "congestion-window", "S", .group = FS_OPTIONS_DAEMON,
	  TIME(congestion_window_ms, 100, FS_DAY) },
	FS_CONNECTION_ROWS(AT, AT, AT),
};
_Static_assert(FS_COUNT(rows) <= FS_PERFMGR_MOST_OPTIONS, "the header leaves room for them");

const struct fs_option_table fs_perfmgr_option_table = { rows, FS_COUNT(rows) };

void fs_perfmgr_options_init(struct fs_perfmgr_options *options)
{
	*options = (struct fs_perfmgr_options){
		.state_dir = FS_DEFAULT_STATE_DIR,
		.listen = DEFAULT_LISTEN,
		.shard = { 0, 1 },
		.rediscover_ms = 5 * FS_MINUTE / FS_MILLISECOND,
		.phy_interval_ms = 5 * FS_MINUTE / FS_MILLISECOND,
		.module_interval_ms = FS_HOUR / FS_MILLISECOND,
		.alarm_window_ms = FS_HOUR / FS_MILLISECOND,
		.congestion_window_ms = 30 * FS_SECOND / FS_MILLISECOND,
		.quiet_ms = FS_HOUR / FS_MILLISECOND,
		.hook_timeout_ms = 30 * FS_SECOND / FS_MILLISECOND,
		.hook_retry_ms = 10 * FS_MINUTE / FS_MILLISECOND,
		.hook_rate = 30,
		.max_size = 10 * GIGABYTE,
	};
}

int fs_perfmgr_option_set(struct fs_perfmgr_options *options, const char *name, const char *value,
			  struct fs_error *err)
{
	const struct fs_option *row = fs_option_find(&fs_perfmgr_option_table, ~0U, name, err);

	return row ? fs_option_set(row, options, value, err) : -EINVAL;
}

static int read_line(void *options, struct fs_config_line *line, struct fs_error *err)
{
	return fs_perfmgr_option_set(options, line->key, fs_config_value(line), err);
}

int fs_perfmgr_options_read(struct fs_perfmgr_options *options, struct fs_input *in,
			    struct fs_error *err)
{
	return fs_config_read(in, read_line, options, err);
}

const char *fs_perfmgr_options_pin(struct fs_perfmgr_options *next,
				   const struct fs_perfmgr_options *running)
{
	const char *differed = NULL;

	for (const struct fs_option *row = rows; row < rows + FS_COUNT(rows); row++) {
		bool needs_restart = row->group & (FS_OPTIONS_DAEMON_START | FS_OPTIONS_CONNECTION);
		char *to = (char *)next + row->offset;
		const char *from = (const char *)running + row->offset;

		if (needs_restart && memcmp(to, from, row->size) != 0) {
			memcpy(to, from, row->size);
			differed = row->name;
		}
	}
	return differed;
}
