/* The options that say where a command's fabric comes from. */
#pragma once

#include "check/daemons.h"
#include "check/settings.h"
#include "cli/cli.h"
#include "source/options.h"

/* The defaults of a struct fs_source that reports on the terminal. */
#define FS_CLI_SOURCE                                                   \
	{                                                               \
		.live.progress = fs_cli_progress, .warn = fs_cli_error, \
		.name_subnets = fs_settings_name_subnets                \
	}

/*
 * Takes any result of fs_cli_next() on fs_source_options that the command itself does not know.
 * Returns false, having said why, if it is no row's or its value is bad.
 */
bool fs_source_option(struct fs_source *source, int option, char **argv);

/* For a letter that stands for the row `name`. */
bool fs_source_letter(struct fs_source *source, const char *name);

/*
 * The state directory that --state-dir or --instance gives, each NULL if absent; with neither, that
 * of fs_daemon_choose(). It may lie in `files`. Returns NULL, having said why.
 */
const char *fs_cli_state_dir(struct fs_daemon_files *files, const char *state_dir,
			     const char *instance);

/* Takes --instance, which may be repeated and mixed with --state-dir. Returns false, having said
 * why. */
bool fs_source_instance(struct fs_source *source, const char *instance);

int fs_source_help(const char *head, const struct fs_cli_syntax *syntax);
