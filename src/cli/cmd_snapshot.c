#include <unistd.h>

#include "check/examination.h"
#include "cli/cli.h"
#include "cli/source.h"
#include "emit/save.h"
#include "snapshot/anonymize.h"
#include "snapshot/host_lines.h"
#include "source/host/sysfs.h"
#include "source/overwrite.h"

static const char help[] =
	"Usage: fabscope snapshot [OPTION...] [FILE...] -o OUT\n"
	"Saves the live fabric, a past moment of it, or dumps of one, as a file that\n"
	"every command reads.\n\n"
	"  -o, --output OUT          the snapshot; - is stdout\n"
	"      --anonymize           replace names, GUIDs and serial numbers\n"
	"      --host                save this machine's facts, as text; needs no root\n";

enum { OPTION_HOST = 0x100 };

static const struct option options[] = {
	{ "output", required_argument, NULL, 'o' }, { "anonymize", no_argument, NULL, 'A' },
	{ "anonymise", no_argument, NULL, 'A' },    { "host", no_argument, NULL, OPTION_HOST },
	{ "help", no_argument, NULL, 'h' },	    { 0 },
};
static const struct fs_cli_syntax syntax = { ":o:h", options, &fs_source_options,
					     FS_OPTIONS_FABRIC | FS_OPTIONS_HISTORY };

static int write_host(struct fs_out *out, void *host, struct fs_error *err FS_UNUSED)
{
	fs_host_lines_write(out, host);
	return 0;
}

static int save_host(struct fs_source *source, const char *output)
{
	struct fs_output_file file = { output, &fs_reader_host_lines };
	struct fs_site site = { 0 };
	struct fs_error err;

	source->cables = true;
	int status = fs_output_spare_dump(&file, &err) ?: fs_sysfs_read(&site, source, &err)
			?: fs_out_save(output, write_host, site.hosts, &err);

	fs_site_free(&site);
	return status ? fs_cli_fail(&err) : 0;
}

static int run(int argc, char **argv)
{
	struct fs_source source = FS_CLI_SOURCE;
	const char *output = NULL;
	bool anonymize = false, this_host = false;
	struct fs_fabric fabric;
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
		return save_host(&source, output ?: "-");
	if (!output)
		return fs_cli_error("snapshot needs -o OUT");
	if (!strcmp(output, "-") && isatty(STDOUT_FILENO))
		return fs_cli_error("a snapshot is binary; send it to a file or a pipe");
	struct fs_output_file file = { output, &fs_reader_snapshot };

	if (fs_output_spare_source(&file, &source, argv + optind, argc - optind, &err))
		return fs_cli_fail(&err);
	bool is_saved = optind < argc || source.state_dir || source.begin || source.end;

	/* A snapshot cannot mark the counts that a restart explains, so it leaves them out. */
	source.to_judge = true;
	if (!is_saved && (!(source.skip & FS_HAS_ROUTES) || fs_source_reads_phy(&source))
		    ? fs_sweep_confirmed(&source, &fabric, &err)
		    : fs_source_load(&source, argv + optind, argc - optind, &fabric, &err))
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
