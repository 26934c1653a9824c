/* Keeps an output from replacing a file that cannot be made again. Ask before the work starts. */
#pragma once

#include "source/reader.h"
#include "source/request.h"

struct fs_output_file {
	const char *path; /* "-", a device, a pipe and a new file replace nothing */
	/* The reader of what is written, if that is a fabric dump: it may replace its own kind. */
	const struct fs_reader *reader;
	/* Otherwise how it begins, or NULL. An earlier one may be replaced in an input folder. */
	const char *opening;
};

/* Whether writing to `path` would replace a file that holds anything. */
bool fs_output_replaces(const char *path);

/* Fails if the output is `input` (a file, "-" or NULL) or a file in it (a folder), by any link. */
int fs_output_spare_input(const struct fs_output_file *output, const char *input,
			  struct fs_error *err);

/* Fails if the output would replace a fabric dump of another kind, or a file that is unreadable. */
int fs_output_spare_dump(const struct fs_output_file *output, struct fs_error *err);

/* Both, for a command's FILE arguments and the files that its source's options name. */
int fs_output_spare_source(const struct fs_output_file *output, const struct fs_source *source,
			   char *const *files, size_t count, struct fs_error *err);

/* Fails if a program's log would replace the program, a file that it is given, or a dump. */
int fs_output_spare_command(const char *path, char *const *command, struct fs_error *err);

/* Writes a snapshot, whole or not at all, unless that would replace another kind of dump. */
int fs_snapshot_save(const struct fs_fabric *f, const char *path, struct fs_error *err);
int fs_snapshot_save_site(const struct fs_site *site, const char *path, struct fs_error *err);
