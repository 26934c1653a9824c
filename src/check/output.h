/* A verdict on one subnet, or on one host, for people and for programs. */
#pragma once

#include "check/judge.h"
#include "finding/output.h"

enum { FS_CHECK_SCHEMA = 1 };

/* The members of `check --json`, in an object that the caller opens and ends. */
void fs_verdict_json(struct fs_json *json, const struct fs_verdict *verdict);
/* The lines above the findings. Returns how many of them there are beyond the usual ones. */
unsigned fs_verdict_heading(struct fs_out *out, const struct fs_verdict *verdict,
			    struct fs_findings_style style);
