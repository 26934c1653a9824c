#include "cli/cli.h"

static int run(int argc, char **argv)
{
	return fs_cli_error("cannot read %s", argv[argc - 1]);
}

const struct fs_command fs_command_check = { "check", NULL, "What is wrong, worst first", 10, run };
