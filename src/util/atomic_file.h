/* Writes a file so that readers see the old one or the whole new one, even after a crash. */
#pragma once

#include "util/error.h"

struct fs_atomic_file {
	int fd; /* write here */
	char *path;
	char *temporary;
	bool named; /* `temporary` exists */
	bool direct;
};

/* "-", a device and a pipe are written directly. */
int fs_atomic_file_open(struct fs_atomic_file *file, const char *path, struct fs_error *err);

/* Either call releases `file`. */
int fs_atomic_file_commit(struct fs_atomic_file *file, struct fs_error *err);
void fs_atomic_file_abort(struct fs_atomic_file *file);
