#include <unistd.h>

#include "cli/cli.h"
#include "cli/source.h"
#include "query/diff_output.h"

static const char help[] =
	"Usage: fabscope diff [OPTION...] OLD [NEW...]\n"
	"Lists what changed since OLD. With no NEW, it reads the live fabric.\n"
	"Exits with 1 if cabling or hardware changed.\n\n"
	"  -v, --verbose             list every change\n"
	"      --json                print JSON\n"
	"      --traffic             compare traffic counters too, not only errors\n";

struct request {
	struct fs_source source;
	bool verbose, json, traffic;
};

static int print_diff(const struct request *request, const struct fs_fabric *old,
		      const struct fs_fabric *new)
{
	struct fs_out out = fs_out_open(STDOUT_FILENO);
	struct fs_json json = { &out, 2 };
	struct fs_error err;
	struct fs_diff diff;
	int status = fs_diff_find(&diff, old, new, request->traffic, &err);

	if (status) {
		fs_diff_free(&diff);
		return fs_cli_fail(&err);
	}
	if (request->json) {
		fs_json_object(&json, NULL);
		fs_json_uint(&json, "schema", 1);
		status = fs_diff_json(&json, &diff);
		fs_json_end(&json);
	} else {
		status = fs_diff_text(&out, &diff, request->verbose);
	}
	status = status ? fs_cli_error("out of memory")
			: diff.cabling_changed || diff.limits & FS_DIFF_INCOMPLETE;
	fs_diff_free(&diff);
	return fs_cli_finish(&out, status);
}

static const struct option options[] = {
	{ "verbose", no_argument, NULL, 'v' },
	{ "json", no_argument, NULL, 'j' },
	{ "traffic", no_argument, NULL, 't' },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};
static const struct fs_cli_syntax syntax = { ":vh", options, &fs_source_options,
					     FS_OPTIONS_FABRIC };

static int run(int argc, char **argv)
{
	struct request request = { .source = FS_CLI_SOURCE };
	struct fs_fabric old, new;
	struct fs_error err;

	for (int option; (option = fs_cli_next(argc, argv, &syntax, NULL)) != -1;) {
		if (option == 'h')
			return fs_source_help(help, &syntax);
		if (option == 'v')
			request.verbose = true;
		else if (option == 'j')
			request.json = true;
		else if (option == 't')
			request.traffic = true;
		else if (!fs_source_option(&request.source, option, argv))
			return FS_EXIT_UNKNOWN;
	}
	if (optind == argc)
		return fs_cli_error(
			"diff needs OLD, such as a file that `fabscope snapshot` wrote");
	struct fs_source saved = { .name_map = request.source.name_map };

	if (fs_source_load(&saved, argv + optind, 1, &old, &err))
		return fs_cli_fail(&err);
	/* A live sweep need not read what OLD gives nothing to compare with. */
	request.source.skip |= ~old.content & (FS_HAS_ROUTES | FS_HAS_COUNTERS);
	request.source.skip |= FS_HAS_QOS | FS_HAS_MULTICAST_TABLES | FS_HAS_MULTICAST_GROUPS;
	int status =
		fs_source_load(&request.source, argv + optind + 1, argc - optind - 1, &new, &err);

	status = status ? fs_cli_fail(&err) : print_diff(&request, &old, &new);
	fs_fabric_free(&old);
	fs_fabric_free(&new);
	return status;
}

const struct fs_command fs_command_diff = { "diff", NULL, "Say what changed since a snapshot", 70,
					    run };
