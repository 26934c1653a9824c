#include <unistd.h>

#include "analysis/anonymize.h"
#include "cli/cli.h"
#include "cli/source.h"
#include "source/snapshot.h"

static const char help[] =
	"Usage: fabscope snapshot [OPTION...] [FILE...] -o OUT\n"
	"Saves the live fabric, or converts dumps of one, to a file that every command reads.\n\n"
	"  -o, --output OUT          the snapshot, written whole or not at all; - is stdout\n"
	"      --anonymize           replace names, GUIDs and serial numbers\n" FS_SOURCE_HELP;

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "anonymize", no_argument, NULL, 'A' },
		{ "anonymise", no_argument, NULL, 'A' },
		{ "help", no_argument, NULL, 'h' },
		FS_SOURCE_OPTIONS,
		{ 0 },
	};
	struct fs_source source = { 0 };
	const char *output = NULL;
	bool anonymize = false;
	struct fs_fabric fabric;
	struct fs_error err;

	for (int option; (option = getopt_long(argc, argv, ":o:h", options, NULL)) != -1;) {
		if (option == 'h')
			return fs_cli_help(help);
		if (option == 'o')
			output = optarg;
		else if (option == 'A')
			anonymize = true;
		else if (!fs_source_option(&source, option, argv))
			return FS_EXIT_UNKNOWN;
	}
	if (!output)
		return fs_cli_error("snapshot needs -o OUT");
	if (!strcmp(output, "-") && isatty(STDOUT_FILENO))
		return fs_cli_error("a snapshot is binary; send it to a file or a pipe");
	if (fs_source_load(&source, argv + optind, argc - optind, &fabric, &err))
		return fs_cli_fail(&err);
	int status = anonymize ? fs_fabric_anonymize(&fabric, &err) : 0;

	if (!status)
		status = fs_snapshot_save(&fabric, output, &err);
	fs_fabric_free(&fabric);
	return status ? fs_cli_fail(&err) : 0;
}

const struct fs_command fs_command_snapshot = { "snapshot", NULL,
						"Save a fabric, or convert dumps, to one file", 20,
						run };
