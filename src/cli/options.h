/* Rows of options (util/option.h) on a command line, beside a command's own. */
#pragma once

#include <getopt.h>

#include "util/option.h"

struct fs_cli_syntax {
	/* The command's own, as for getopt_long(). They hide any row of the same name. */
	const char *letters;
	const struct option *own;

	const struct fs_option_table *table;
	unsigned groups; /* of the rows that it takes */
};

/* As fs_cli_option(). For a row it returns a code that fs_cli_row() knows. */
int fs_cli_next(int argc, char **argv, const struct fs_cli_syntax *syntax, int *index);

/* The row for a result of fs_cli_next(), or NULL. */
const struct fs_option *fs_cli_row(const struct fs_option_table *table, int option);

/* `text` is NULL for a switch. A secret is wiped from it. Returns false, having said why. */
bool fs_cli_set(const struct fs_option *row, void *container, char *text);
void fs_cli_wipe(char *secret);

/*
 * Prints `head` and the help of the rows, then names those without help, which the page `manual`
 * explains. Returns the exit status.
 */
int fs_cli_help_rows(const char *head, const struct fs_cli_syntax *syntax, const char *manual);

/* For a value of the command's own. On failure they say why and return false. */
bool fs_cli_number(const char *option, const char *text, uint64_t min, uint64_t max,
		   uint64_t *value);
/* A number without a unit counts `bare_ns`. */
bool fs_cli_duration(const char *option, const char *text, uint64_t bare_ns, uint64_t min_ns,
		     uint64_t *ms);
