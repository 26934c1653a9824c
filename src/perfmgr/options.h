/* A collector's options, under one name on the command line and in its configuration file. */
#pragma once

#include <limits.h>

#include "check/daemons.h"
#include "source/options.h"
#include "util/input.h"

enum { FS_MAX_SHARDS = 1024, FS_PERFMGR_MOST_OPTIONS = 32 };

struct fs_shard {
	unsigned index, count; /* index counts from 0 */
};

/* It holds no pointers, so it can be copied. Empty strings are options that were not given. */
struct fs_perfmgr_options {
	char name[FS_DAEMON_NAME_MAX + 1];
	char state_dir[PATH_MAX], listen[PATH_MAX], ca[PATH_MAX], m_key_file[PATH_MAX];
	char settings[PATH_MAX], name_map[PATH_MAX], hook[PATH_MAX];
	struct fs_shard shard;
	uint64_t port, window, max_rate, m_key;
	uint64_t interval_ms, timeout_ms; /* 0 for the defaults */
	uint64_t rediscover_ms, survey_rate;
	uint64_t phy_interval_ms, module_interval_ms;
	unsigned skip_phy; /* enum fs_phy_reading */
	uint64_t alarm_window_ms, congestion_window_ms, quiet_ms, hook_timeout_ms, hook_retry_ms;
	uint64_t hook_rate, max_size;
	bool reset_counters;
};

void fs_perfmgr_options_init(struct fs_perfmgr_options *options);

extern const struct fs_option_table fs_perfmgr_option_table;

int fs_perfmgr_option_set(struct fs_perfmgr_options *options, const char *name, const char *value,
			  struct fs_error *err);

/* Reads lines of "name = value", and changes only what they name. */
int fs_perfmgr_options_read(struct fs_perfmgr_options *options, struct fs_input *in,
			    struct fs_error *err);

/*
 * Gives `next` the running values of the options that only a restart can change. Returns the name
 * of one that differed, or NULL.
 */
const char *fs_perfmgr_options_pin(struct fs_perfmgr_options *next,
				   const struct fs_perfmgr_options *running);

struct fs_listen {
	char host[256], port[6];
};
/* "HOST:PORT", "[IPV6]:PORT", or with no host, loopback. */
bool fs_parse_listen(const char *text, struct fs_listen *listen);
