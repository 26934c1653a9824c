#include <signal.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/source.h"
#include "perfmgr/scratch_collector.h"
#include "tui/top.h"

static const char help[] =
	"Usage: fabscope top [--state-dir DIR | --instance NAME | --live [OPTION...]]\n"
	"Shows the busiest, most congested and most erring links, sweep by sweep.\n"
	"Keys: b, c and e set the order, s goes through bit error rates and light,\n"
	"/ searches, Enter opens a link, p pauses and q quits.\n\n"
	"      --state-dir DIR       perfmgr's (/var/lib/fabscope)\n"
	"      --instance NAME       that of fabscope-perfmgr@NAME\n"
	"      --live                sweep the fabric here instead; the default where\n"
	"                            no perfmgr has a history. These imply it:\n";

static atomic_bool stopping;

static void stop(FS_UNUSED int number)
{
	stopping = true;
}

static int show(const char *directory, struct fs_scratch_collector *scratch, struct fs_error *err)
{
	struct fs_top top = { .ask_for_phy = scratch ? fs_scratch_collector_read_phy : NULL,
			      .context = scratch };
	int status = fs_store_open(&top.store, directory, err) ?: fs_top_show(&top, &stopping, err);

	fs_top_free(&top);
	return status;
}

static int show_live(struct fs_perfmgr_options *options, struct fs_error *err)
{
	struct fs_scratch_collector scratch = { .stopping = &stopping };

	fs_cli_progress("Reading the topology");
	int status = fs_scratch_collector_start(&scratch, options, err);

	fs_cli_progress(NULL);
	status = status ?: show(scratch.directory, &scratch, err);
	return fs_scratch_collector_close(&scratch, status, err);
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "state-dir", required_argument, NULL, 'd' },
		{ "instance", required_argument, NULL, 'I' },
		{ "live", no_argument, NULL, 'l' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	static const struct fs_cli_syntax syntax = { ":h", options, &fs_perfmgr_option_table,
						     FS_OPTIONS_NAMES | FS_OPTIONS_CONNECTION |
							     FS_OPTIONS_INTERVAL };
	struct fs_perfmgr_options live_options;
	const char *directory = NULL, *instance = NULL;
	struct fs_daemon_files files;
	struct fs_error err;
	bool live = false;

	fs_perfmgr_options_init(&live_options);
	for (int option; (option = fs_cli_next(argc, argv, &syntax, NULL)) != -1;) {
		const struct fs_option *row = fs_cli_row(syntax.table, option);

		if (option == 'h')
			return fs_cli_help_rows(help, &syntax, "fabscope-live(7)");
		if (option == 'd')
			directory = optarg;
		else if (option == 'I')
			instance = optarg;
		else if (row || option == 'l')
			live = true;
		else
			return fs_cli_bad_option(option, argv);
		if (row && !fs_cli_set(row, &live_options, optarg))
			return FS_EXIT_UNKNOWN;
	}
	if (optind < argc)
		return fs_cli_error("top takes no '%s'; press / to search", argv[optind]);
	bool chosen = directory || instance;

	if (live && chosen)
		return fs_cli_error("%s shows a perfmgr's sweeps; the other options are for --live",
				    directory ? "--state-dir" : "--instance");
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return fs_cli_error(
			"top needs a terminal; `fabscope history` prints the same figures");
	if (!live && !(directory = fs_cli_state_dir(&files, directory, instance)))
		return FS_EXIT_UNKNOWN;
	/* A history that this user may not read is an error, not a reason to sweep beside perfmgr.
	 */
	live = live || (!chosen && !fs_may_hold_store(directory));
	signal(SIGINT, stop);
	signal(SIGTERM, stop);
	signal(SIGHUP, stop);
	signal(SIGXFSZ, SIG_IGN);
	if (live ? show_live(&live_options, &err) : show(directory, NULL, &err))
		return fs_cli_fail(&err);
	return 0;
}

const struct fs_command fs_command_top = {
	"top", NULL, "Watch the busiest, most congested and most erring links", 52, run
};
