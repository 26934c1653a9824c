/* The options of `report` that bear only on a live fabric, and what they do. */
#pragma once

#include "cli/source.h"
#include "report/report.h"
#include "util/when.h"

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

/* A zeroed struct holds the defaults. */
struct fs_report_live {
	struct fs_source source;
	uint64_t hfi, port, timeout_ms, interval;
	const char *begin, *end;
	bool port_chosen, stats, routes, vl_tables, clear, clear_all;
	bool sma_direct, pma_direct, all_ports;
	bool as_opareport; /* the program was started under that name */

	struct fs_period period;
	char ca[FS_ADAPTER_NAME];
	struct fs_live connection;
};

/* As fs_source_option(), to which it passes what it does not know. */
bool fs_report_live_option(struct fs_report_live *live, int option, char **argv);

/* With -X: warns of each of these options that was given. */
void fs_report_live_ignore(const struct fs_report_live *live);

/* With -b: makes each port's counters those of the period alone. */
void fs_report_only_growth(struct fs_fabric *f);

/* A live run calls these in turn. They return 0, or -errno with r->err set. */

/* `needs` is the enum fs_content that the chosen reports want. On failure `f` is empty. */
int fs_report_live_load(struct fs_report_live *live, struct fs_report *r, uint32_t needs,
			struct fs_fabric *f);
/* Once r->focus and r->thresholds are known. It sets r->epilogue for -C and -a. */
int fs_report_live_before(struct fs_report_live *live, struct fs_report *r, struct fs_fabric *f);
/* Always, last. */
void fs_report_live_close(struct fs_report_live *live);
