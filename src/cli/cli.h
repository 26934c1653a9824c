/* What the commands share. src/cli/cmd_NAME.c defines fs_command_NAME; the build lists them. */
#pragma once

#include "cli/options.h"
#include "emit/out.h"

/* 0, 1 and 2 are the verdicts of enum fs_severity. Drop-in commands keep the original's. */
enum { FS_EXIT_UNKNOWN = 3 };

struct fs_command {
	const char *name;
	const char *alias; /* started under this name, the program is this command */
	const char *summary;
	int order; /* position in the help */
	/* argv[0] is the name, or the path that ends in the alias. Returns the exit status. */
	int (*run)(int argc, char **argv);
	/* Its formats, reports or commands, for completion: NULL past the last. May be NULL. */
	const char *(*word)(size_t index);
};

#define FS_ROW(name) extern const struct fs_command fs_command_##name;
#include "commands.inc"
#undef FS_ROW

/* Prints "fabscope: <message>" on stderr, escaped for a terminal. Returns FS_EXIT_UNKNOWN. */
FS_PRINTF(1, 2) int fs_cli_error(const char *format, ...);
int fs_cli_fail(const struct fs_error *err);
/* For functions that give a bool. These print and return false, the second unless `status` is 0. */
FS_PRINTF(1, 2) bool fs_cli_refuse(const char *format, ...);
bool fs_cli_passed(int status, const struct fs_error *err);

/* getopt_long(), but a lone --list-options prints the options and exits. */
int fs_cli_option(int argc, char **argv, const char *letters, const struct option *options,
		  int *index);

/* Explains getopt_long()'s '?' or ':' (start the option string with ':'). */
int fs_cli_bad_option(int option, char **argv);

/* Closes `out`. Returns `status`, or FS_EXIT_UNKNOWN with a message if it could not be written. */
int fs_cli_finish(struct fs_out *out, int status);

/* Prints a help text and returns the exit status. */
int fs_cli_help(const char *text);

/* Whether stdout is a terminal that wants colour. */
bool fs_cli_colour(void);

/* The width of the terminal on stdout, or 0. */
unsigned fs_cli_columns(void);

/* Rewrites the progress line on stderr, if that is a terminal. NULL clears it. */
void fs_cli_progress(const char *text);
