/* Where a command's fabric comes from: its FILE arguments, or else the live subnet. */
#pragma once

#include "source/request.h"

/* Long options have no short form, so that no command's letters clash with them. */
enum {
	FS_OPTION_NODE_NAME_MAP = 0x1000,
	FS_OPTION_LIVE_CA,
	FS_OPTION_LIVE_PORT,
	FS_OPTION_LIVE_WINDOW,
	FS_OPTION_LIVE_MAX_RATE,
	FS_OPTION_LIVE_TIMEOUT,
	FS_OPTION_LIVE_M_KEY,
	FS_OPTION_LIVE_M_KEY_FILE,
	FS_OPTION_LIVE_INTERVAL,
	FS_OPTION_LIVE_SL_MAPS,
	FS_OPTION_LIVE_CABLES,
	FS_OPTION_LIVE_SKIP,
	FS_OPTION_LIVE_MAD_STATS,
	FS_OPTION_STATE_DIR,
};

/* Rows for a command's getopt_long() table, and the lines for its help. */
/* clang-format off */
#define FS_CONNECTION_OPTIONS \
	{ "ca", required_argument, NULL, FS_OPTION_LIVE_CA }, \
	{ "port", required_argument, NULL, FS_OPTION_LIVE_PORT }, \
	{ "window", required_argument, NULL, FS_OPTION_LIVE_WINDOW }, \
	{ "max-rate", required_argument, NULL, FS_OPTION_LIVE_MAX_RATE }, \
	{ "timeout", required_argument, NULL, FS_OPTION_LIVE_TIMEOUT }, \
	{ "m-key", required_argument, NULL, FS_OPTION_LIVE_M_KEY }, \
	{ "m-key-file", required_argument, NULL, FS_OPTION_LIVE_M_KEY_FILE }
#define FS_SOURCE_OPTIONS \
	{ "node-name-map", required_argument, NULL, FS_OPTION_NODE_NAME_MAP }, \
	FS_CONNECTION_OPTIONS, \
	{ "interval", required_argument, NULL, FS_OPTION_LIVE_INTERVAL }, \
	{ "sl-maps", no_argument, NULL, FS_OPTION_LIVE_SL_MAPS }, \
	{ "cables", no_argument, NULL, FS_OPTION_LIVE_CABLES }, \
	{ "skip", required_argument, NULL, FS_OPTION_LIVE_SKIP }, \
	{ "mad-stats", no_argument, NULL, FS_OPTION_LIVE_MAD_STATS }
#define FS_SOURCE_HELP \
	"      --node-name-map FILE  take node names from FILE\n" \
	"      --ca NAME, --port N   live: the local port (default: the first active)\n" \
	"      --interval S          live: read the counters twice, S seconds apart\n" \
	"      --window N, --max-rate N   live: at most N queries in flight, or a second\n" \
	"      --timeout MS, --m-key KEY, --m-key-file FILE, --sl-maps, --cables,\n" \
	"      --skip LIST, --mad-stats   live: see fabscope-live(7)\n"
/* A command that takes these has "b:e:" among its short options. */
#define FS_HISTORY_OPTIONS \
	{ "state-dir", required_argument, NULL, FS_OPTION_STATE_DIR }, \
	{ "begin", required_argument, NULL, 'b' }, \
	{ "end", required_argument, NULL, 'e' }
#define FS_HISTORY_HELP \
	"      --state-dir DIR       perfmgr's counters, and with no FILE its fabric\n" \
	"  -b TIME, -e TIME          their period (default: the last hour)\n"
/* clang-format on */

/*
 * Takes any result of getopt_long() that the command itself does not know. Returns false, having
 * said why, if it is no option of these or its value is bad.
 */
bool fs_source_option(struct fs_source *source, int option, char **argv);

/* Reads the files, or the live fabric if there are none. On failure `f` is empty. */
int fs_source_load(const struct fs_source *source, char *const *files, size_t count,
		   struct fs_fabric *f, struct fs_error *err);

/* The steps of a live load, for a command that goes on using the port. Always close. */
int fs_source_open(const struct fs_source *source, struct fs_live *live, struct fs_error *err);
void fs_source_close(const struct fs_source *source, struct fs_live *live);
