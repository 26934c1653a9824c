/* The options that say where a fabric is read from: for the commands, the daemon and the library.
 */
#pragma once

#include "source/request.h"
#include "util/option.h"

enum fs_option_group {
	FS_OPTIONS_NAMES = 1,
	FS_OPTIONS_CONNECTION = 2,
	FS_OPTIONS_INTERVAL = 4,
	FS_OPTIONS_SWEEP = 8, /* what one live sweep reads */
	FS_OPTIONS_HISTORY = 16,
	FS_OPTIONS_DAEMON = 32,
	FS_OPTIONS_DAEMON_START = 64, /* only a restart changes these */
	FS_OPTIONS_SUBNET = 128,      /* chooses one of the input's subnets */
	FS_OPTIONS_SITE = 256, /* for commands that take the live fabric and files together */

	FS_OPTIONS_LIVE = FS_OPTIONS_CONNECTION | FS_OPTIONS_INTERVAL | FS_OPTIONS_SWEEP,
	FS_OPTIONS_FABRIC = FS_OPTIONS_NAMES | FS_OPTIONS_LIVE | FS_OPTIONS_SUBNET,
};

enum { FS_HIGHEST_MAX_RATE = 10000000 }; /* packets a second: beyond what any manager answers */

/*
 * The rows that every table with a connection holds. Each argument is a macro that gives the
 * FS_OPTION_AT() of a member which is named as in struct fs_source, fs_live_options or
 * fs_mad_options.
 */
/* clang-format off */
#define FS_CONNECTION_ROWS(SOURCE, LIVE, MAD) \
	{ "node-name-map", "FILE", "take node names from FILE", \
	  .group = FS_OPTIONS_NAMES, .type = fs_option_text, SOURCE(name_map) }, \
	{ "ca", "NAME", "the local adapter (default: the first active)", \
	  .group = FS_OPTIONS_CONNECTION, .type = fs_option_text, MAD(ca) }, \
	{ "port", "N", "and its port", \
	  .group = FS_OPTIONS_CONNECTION, .type = fs_option_number, MAD(port), \
	  .min = 1, .max = FS_MAX_MAD_PORTS }, \
	{ "window", "N", "keep at most N queries in flight", \
	  .group = FS_OPTIONS_CONNECTION, .type = fs_option_number, MAD(window), \
	  .min = 1, .max = FS_MAD_MAX_WINDOW }, \
	{ "max-rate", "N", "send at most N packets a second", \
	  .group = FS_OPTIONS_CONNECTION, .type = fs_option_number, MAD(max_rate), \
	  .max = FS_HIGHEST_MAX_RATE }, \
	{ "timeout", "MS", \
	  .group = FS_OPTIONS_CONNECTION, .type = fs_option_milliseconds, MAD(timeout_ms), \
	  .bare_ns = FS_MILLISECOND, \
	  .min = FS_MILLISECOND, .max = FS_MAD_MAX_TIMEOUT_MS * FS_MILLISECOND }, \
	{ "m-key", "KEY", \
	  .group = FS_OPTIONS_CONNECTION, .type = fs_option_number, LIVE(m_key), \
	  .max = UINT64_MAX, .secret = true }, \
	{ "m-key-file", "FILE", \
	  .group = FS_OPTIONS_CONNECTION, .type = fs_option_text, LIVE(m_key_file) }
/* clang-format on */

/* For a struct fs_source, which borrows the texts. */
extern const struct fs_option_table fs_source_options;

/* The enum fs_phy_reading that a word of --skip stands for; 0 if it is not about those alone. */
unsigned fs_phy_readings_named(const char *name, size_t length);
