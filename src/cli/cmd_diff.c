#include <unistd.h>

#include "cli/cli.h"
#include "cli/source.h"
#include "query/site_diff.h"

static const char help[] =
	"Usage: fabscope diff [OPTION...] OLD [NEW...]\n"
	"Lists what changed since OLD, in each subnet and inside the hosts. With no\n"
	"NEW, it reads the live fabric.\n"
	"Exits with 1 if cabling or hardware changed.\n\n"
	"  -v, --verbose             list every change\n"
	"      --json                print JSON\n"
	"      --traffic             compare traffic counters too, not only errors\n";

struct request {
	struct fs_source source;
	bool verbose, json, traffic;
};

static int print_diff(const struct request *request, const struct fs_site *old,
		      const struct fs_site *new)
{
	struct fs_out out = fs_out_open(STDOUT_FILENO);
	struct fs_json json = { &out, 2 };
	struct fs_site_diff diff;
	struct fs_error err;
	int status = fs_site_diff_find(&diff, old, new, request->traffic, &err);

	if (status) {
		fs_site_diff_free(&diff);
		return fs_cli_fail(&err);
	}
	if (request->json) {
		fs_json_object(&json, NULL);
		fs_json_uint(&json, "schema", 1);
		status = fs_site_diff_json(&json, &diff, NULL, UINT32_MAX);
		fs_json_end(&json);
	} else {
		status = fs_site_diff_text(&out, &diff, request->verbose);
	}
	status =
		status ? fs_cli_error("out of memory") : diff.cabling_changed || diff.is_incomplete;
	fs_site_diff_free(&diff);
	return fs_cli_finish(&out, status);
}

/* A subnet may go by another name in each input, so --subnet is OLD's. NEW's is then found. */
static int load(struct fs_source *source, char **files, size_t count, struct fs_site *old,
		struct fs_site *new, struct fs_error *err)
{
	struct fs_source saved = { .name_map = source->name_map, .subnet = source->subnet };
	uint32_t content = 0;
	int status = fs_source_load_site(&saved, files, 1, old, err);

	if (status)
		return status;
	for (fs_id id = 0; id < fs_site_real_subnets(old); id++)
		content |= old->subnets[id].content;
	/* A live sweep need not read what OLD gives nothing to compare with. */
	source->skip |= ~content & (FS_HAS_ROUTES | FS_HAS_COUNTERS);
	source->skip |= FS_HAS_QOS | FS_HAS_MULTICAST_TABLES | FS_HAS_MULTICAST_GROUPS;
	source->subnet.name = NULL;
	return fs_source_load_site(source, files + 1, count - 1, new, err);
}

static const struct option options[] = {
	{ "verbose", no_argument, NULL, 'v' },
	{ "json", no_argument, NULL, 'j' },
	{ "traffic", no_argument, NULL, 't' },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};
static const struct fs_cli_syntax syntax = { ":vh", options, &fs_source_options,
					     FS_OPTIONS_FABRIC | FS_OPTIONS_SITE };

static int run(int argc, char **argv)
{
	struct request request = { .source = FS_CLI_SOURCE };
	struct fs_site old = { 0 }, new = { 0 };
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
	int status = load(&request.source, argv + optind, argc - optind, &old, &new, &err)
			     ? fs_cli_fail(&err)
			     : print_diff(&request, &old, &new);

	fs_site_free(&old);
	fs_site_free(&new);
	return status;
}

const struct fs_command fs_command_diff = { "diff", NULL, "Say what changed since a snapshot", 70,
					    run };
