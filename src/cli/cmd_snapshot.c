#include <unistd.h>

#include "check/examination.h"
#include "cli/cli.h"
#include "cli/source.h"
#include "snapshot/anonymize.h"
#include "source/host/save.h"
#include "source/overwrite.h"

static const char help[] =
	"Usage: fabscope snapshot [OPTION...] [FILE...] -o OUT\n"
	"Saves the live fabric, a past moment of it, or the files of a whole site, as\n"
	"one file that every command reads.\n\n"
	"  -o, --output OUT          the snapshot; - is stdout\n"
	"      --anonymize           replace names, addresses and serial numbers\n"
	"      --host                save this machine's facts, as text; needs no root\n";

enum { OPTION_HOST = 0x100 };

static const struct option options[] = {
	{ "output", required_argument, NULL, 'o' }, { "anonymize", no_argument, NULL, 'A' },
	{ "anonymise", no_argument, NULL, 'A' },    { "host", no_argument, NULL, OPTION_HOST },
	{ "help", no_argument, NULL, 'h' },	    { 0 },
};
static const struct fs_cli_syntax syntax = { ":o:h", options, &fs_source_options,
					     FS_OPTIONS_FABRIC | FS_OPTIONS_HISTORY |
						     FS_OPTIONS_SITE };

static int save_host(struct fs_source *source, const char *output, bool has_files, bool anonymize)
{
	struct fs_error err;

	if (has_files || source->state_dir || source->begin || source->end)
		return fs_cli_error("--host saves this machine alone: it takes no file or history");
	source->cables = true;
	return fs_host_save(source, output, anonymize, &err) ? fs_cli_fail(&err) : 0;
}

static int run(int argc, char **argv)
{
	struct fs_source source = FS_CLI_SOURCE;
	const char *output = NULL;
	bool anonymize = false, this_host = false;
	struct fs_site site = { 0 };
	struct fs_error err;

	for (int option; (option = fs_cli_next(argc, argv, &syntax, NULL)) != -1;) {
		if (option == 'h')
			return fs_source_help(help, &syntax);
		if (option == 'o')
			output = optarg;
		else if (option == 'A')
			anonymize = true;
		else if (option == OPTION_HOST)
			this_host = true;
		else if (!fs_source_option(&source, option, argv))
			return FS_EXIT_UNKNOWN;
	}
	if (this_host)
		return save_host(&source, output ?: "-", optind < argc, anonymize);
	if (!output)
		return fs_cli_error("snapshot needs -o OUT");
	if (!strcmp(output, "-") && isatty(STDOUT_FILENO))
		return fs_cli_error("a snapshot is binary; send it to a file or a pipe");
	struct fs_output_file file = { output, &fs_reader_snapshot };

	if (fs_output_spare_source(&file, &source, argv + optind, argc - optind, &err))
		return fs_cli_fail(&err);
	/* A snapshot cannot mark the counts that a restart explains, so it leaves them out. */
	source.to_judge = true;
	/* The hosts are joined to the subnets whenever the snapshot is read. */
	source.leaves_hosts_apart = true;
	if (!(source.skip & FS_HAS_ROUTES) || fs_source_reads_phy(&source))
		source.sweep = fs_sweep_confirming;
	int status = fs_source_load_site(&source, argv + optind, argc - optind, &site, &err);

	if (!status && site.subnet_count == 1 && !site.host_count)
		site.subnets->name = NULL;
	if (!status && anonymize)
		status = fs_site_anonymize(&site, 0, &err);
	status = status ?: fs_snapshot_save_site(&site, output, &err);
	fs_site_free(&site);
	return status ? fs_cli_fail(&err) : 0;
}

const struct fs_command fs_command_snapshot = { "snapshot", NULL,
						"Save a fabric, or convert dumps, to one file", 20,
						run };
