/* The options of `report` that bear only on a live fabric. */
#pragma once

#include "cli/source.h"
#include "report/live.h"

enum { FS_OPTION_REPORT_TIMEOUT = 0x2000 };

#define FS_REPORT_LIVE_LETTERS "h:p:srVi:b:e:CamMA"
/* clang-format off */
#define FS_REPORT_LIVE_OPTIONS \
	{ "hfi", required_argument, NULL, 'h' }, { "port", required_argument, NULL, 'p' }, \
	{ "timeout", required_argument, NULL, FS_OPTION_REPORT_TIMEOUT }, \
	{ "stats", no_argument, NULL, 's' }, { "routes", no_argument, NULL, 'r' }, \
	{ "vltables", no_argument, NULL, 'V' }, { "interval", required_argument, NULL, 'i' }, \
	{ "begin", required_argument, NULL, 'b' }, { "end", required_argument, NULL, 'e' }, \
	{ "clear", no_argument, NULL, 'C' }, { "clearall", no_argument, NULL, 'a' }, \
	{ "smadirect", no_argument, NULL, 'm' }, { "pmadirect", no_argument, NULL, 'M' }, \
	{ "allports", no_argument, NULL, 'A' }
/* clang-format on */

/* As fs_source_option(), to which it passes what it does not know. */
bool fs_report_live_option(struct fs_report_live *live, int option, char **argv);

/* With -X: warns of each of these options that was given. */
void fs_report_live_ignore(const struct fs_report_live *live);
