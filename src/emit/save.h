#pragma once

#include "emit/out.h"
#include "util/error.h"

/* Writes a file whole or not at all; "-" is stdout. Both return 0, or -errno with `err` set. */
typedef int fs_out_writer(struct fs_out *out, void *context, struct fs_error *err);
int fs_out_save(const char *path, fs_out_writer *write_all, void *context, struct fs_error *err);
