#pragma once

#include "report/report.h"

/* Fills r->thresholds from `path`. With NULL, from the site's file as opareport does, if any. */
int fs_report_load_thresholds(struct fs_report *r, const char *path);
