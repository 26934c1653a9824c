#include <sys/stat.h>
#include <unistd.h>

#include "cli/source.h"
#include "link/link.h"
#include "util/scan.h"

static const char help[] =
	"Usage: fabscope link [OPTION...] NODE:PORT [FILE...]\n"
	"Shows one cable with both its ends, and what is wrong with it. A FILE that has\n"
	"only one port, such as mlxlink's output, needs no NODE:PORT.\n"
	"Exit: 0 sound, 1 warning, 2 critical, 3 not checked.\n\n"
	"  -v, --verbose             show every counter, bin, trend and finding\n"
	"      --json                print JSON\n"
	"  -c, --config FILE, --plan FILE, --memory DIR|FILE|off   as for check\n"
	"      --instance NAME       as --state-dir, for fabscope-perfmgr@NAME\n";

enum { OPTION_JSON = 0x100, OPTION_PLAN, OPTION_MEMORY, OPTION_INSTANCE };

static const struct option options[] = {
	{ "verbose", no_argument, NULL, 'v' },
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "config", required_argument, NULL, 'c' },
	{ "plan", required_argument, NULL, OPTION_PLAN },
	{ "memory", required_argument, NULL, OPTION_MEMORY },
	{ "instance", required_argument, NULL, OPTION_INSTANCE },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};
static const struct fs_cli_syntax syntax = { ":vc:h", options, &fs_source_options,
					     FS_OPTIONS_FABRIC | FS_OPTIONS_HISTORY };

struct request {
	struct fs_source source;
	struct fs_findings_style style;
	bool json, help;
	struct fs_link_view view;
};

static bool take_option(struct request *r, int option, char **argv)
{
	struct fs_examination *x = &r->view.x;
	struct fs_error err;

	if (option == 'v')
		r->style.all = true;
	else if (option == OPTION_JSON)
		r->json = true;
	else if (option == 'c')
		x->config = optarg;
	else if (option == OPTION_PLAN)
		return fs_cli_passed(fs_examination_add_plan(x, optarg, &err), &err);
	else if (option == OPTION_MEMORY)
		x->expectation.memory = optarg;
	else if (option == OPTION_INSTANCE)
		return fs_source_instance(&r->source, optarg);
	else if (option == 'h')
		r->help = true;
	else
		return fs_source_option(&r->source, option, argv);
	return true;
}

static bool is_file(const char *word)
{
	struct stat about;

	return !strcmp(word, "-") || (!stat(word, &about) && !S_ISDIR(about.st_mode));
}

static bool parse(struct request *r, int argc, char **argv)
{
	for (int option; !r->help && (option = fs_cli_next(argc, argv, &syntax, NULL)) != -1;)
		if (!take_option(r, option, argv))
			return false;
	if (r->help)
		return true;
	if (optind == argc)
		return fs_cli_refuse(
			"link needs a port, such as leaf07:27; see `fabscope link --help`");
	if (optind + 1 < argc || !is_file(argv[optind]))
		r->view.port = fs_plain_spaces(argv[optind++]);
	r->source.subnet.subject = r->view.port;
	return true;
}

static int serve(struct request *r, char **files, size_t count)
{
	struct fs_out out = fs_out_open(STDOUT_FILENO);
	struct fs_error err;

	if (fs_source_choose_store(&r->source, files, count, &err) ||
	    fs_link_examine(&r->view, &r->source, files, count, &err))
		return fs_cli_fail(&err);
	if (r->json)
		fs_link_json(&out, &r->view);
	else
		fs_link_text(&out, &r->view, r->style);
	return fs_cli_finish(&out, fs_findings_worst(r->view.findings));
}

static int run(int argc, char **argv)
{
	struct request r = { .source = FS_CLI_SOURCE, .style.colour = fs_cli_colour() };
	int status = FS_EXIT_UNKNOWN;

	if (parse(&r, argc, argv))
		status = r.help ? fs_source_help(help, &syntax)
				: serve(&r, argv + optind, argc - optind);
	fs_link_view_free(&r.view);
	return status;
}

const struct fs_command fs_command_link = { "link", NULL, "Show one cable, with both its ends", 12,
					    run };
