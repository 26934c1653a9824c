/* The result of a check, for people and for programs. */
#pragma once

#include "check/check.h"

enum { FS_CHECK_SCHEMA = 1 };

/* The members of `check --json`, inside an object that the caller opens and ends. */
void fs_check_json(struct fs_json *json, const struct fs_check *c);

/* The verdict and the fabric in numbers. fs_findings_text() gives the rest. */
void fs_check_heading(struct fs_out *out, const struct fs_check *c, struct fs_findings_style style);
