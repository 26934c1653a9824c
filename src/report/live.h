/* What opareport's options do on a live fabric. */
#pragma once

#include "report/report.h"
#include "source/request.h"
#include "util/when.h"

/* A zeroed struct holds the defaults. */
struct fs_report_live {
	struct fs_source source;
	uint64_t hfi, port, timeout_ms, interval;
	const char *begin, *end;
	bool port_chosen, stats, routes, vl_tables, clear, clear_all;
	bool sma_direct, pma_direct, all_ports;
	int unreachable_status; /* to exit with, if the local port cannot be opened */

	struct fs_period period;
	char ca[FS_ADAPTER_NAME];
	struct fs_live connection;
};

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
