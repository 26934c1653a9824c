/* The environment through which `fabscope trace`, or a user, sets up the tracer. */
#pragma once

#include <fabscope/debug.h>

#include "util/base.h"

#define FS_ENV_MASK "FABSCOPE_TRACE_MASK"
#define FS_ENV_OUTPUT "FABSCOPE_TRACE_OUTPUT"
#define FS_ENV_JSON "FABSCOPE_TRACE_JSON"
#define FS_ENV_ROOT "FABSCOPE_TRACE_ROOT" /* the process that `fabscope trace` became */

enum { FS_MASK_DEFAULT = FABSCOPE_MASK_ERRORS | FABSCOPE_MASK_SUMMARY };

/* Names and numbers, joined by , | + or blanks. Returns NULL, or where the first bad one starts. */
const char *fs_mask_parse(const char *text, uint32_t *mask);

/* Replaces %p by the pid, %h by the host name and %% by %. False for another %, or if too long. */
bool fs_output_path(char *path, size_t size, const char *pattern);
