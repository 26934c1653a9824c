#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/cli.h"
#include "perfmgr/collector.h"
#include "tui/top.h"

static const char help[] =
	"Usage: fabscope top [--state-dir DIR | --live [OPTION...]]\n"
	"Shows the busiest, most congested and most erring links, sweep by sweep.\n"
	"Keys: b, c and e set the order, / searches, Enter opens a link, p pauses and\n"
	"q quits.\n\n"
	"      --state-dir DIR       perfmgr's (/var/lib/fabscope)\n"
	"      --live                sweep the fabric here instead; the default where\n"
	"                            /var/lib/fabscope has no history. These imply it:\n";

enum { LIVE_HISTORY_BYTES = 200 * 1000 * 1000 };

static atomic_bool stopping;

static void stop(FS_UNUSED int number)
{
	stopping = true;
}

static int show(const char *directory, struct fs_error *err)
{
	struct fs_top top = { 0 };
	int status = fs_store_open(&top.store, directory, err) ?: fs_top_show(&top, &stopping, err);

	fs_top_free(&top);
	return status;
}

struct live {
	struct fs_collector *collector;
	struct fs_error unsaved;
};

/* The screen shows what was saved, so it would stand still without a word. */
static void stop_unless_saved(void *context)
{
	struct live *live = context;

	if (!live->collector)
		return;
	struct fs_sweep_view *view = fs_collector_view(live->collector);

	if (*view->health.store_error.text) {
		live->unsaved = view->health.store_error;
		stopping = true;
	}
	fs_sweep_view_release(view);
}

/* A collector of our own, with a history that lasts as long as we do. */
static int show_live(struct fs_perfmgr_options *options, struct fs_error *err)
{
	static const char *const files[] = { FS_STORE_FILE, FS_STORE_FILE "-wal",
					     FS_STORE_FILE "-shm", FS_STORE_LOCK };
	char *directory = options->state_dir, path[PATH_MAX + 16];
	struct live live = { 0 };
	struct fs_collector_listener listener = { .published = stop_unless_saved,
						  .context = &live };

	snprintf(directory, sizeof(options->state_dir), "%s/fabscope-top.XXXXXX",
		 getenv("TMPDIR") ?: "/tmp");
	if (!mkdtemp(directory))
		return fs_fail_errno(err, "cannot make %s", directory);
	options->max_size = LIVE_HISTORY_BYTES;
	fs_cli_progress("Reading the topology");
	int status = fs_collector_open(&live.collector, options, &listener, err);

	fs_cli_progress(NULL);
	status = status ?: fs_collector_start(live.collector, err);
	status = status ?: show(directory, err);
	fs_collector_close(live.collector);
	if (!status && *live.unsaved.text)
		status = fs_fail(err, -EIO, "cannot keep the sweeps: %s; set TMPDIR",
				 live.unsaved.text);
	for (size_t i = 0; i < FS_COUNT(files); i++) {
		snprintf(path, sizeof(path), "%s/%s", directory, files[i]);
		unlink(path);
	}
	rmdir(directory);
	return status;
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "state-dir", required_argument, NULL, 'd' },
		{ "live", no_argument, NULL, 'l' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	static const struct fs_cli_syntax syntax = { ":h", options, &fs_perfmgr_option_table,
						     FS_OPTIONS_NAMES | FS_OPTIONS_CONNECTION |
							     FS_OPTIONS_INTERVAL };
	struct fs_perfmgr_options live_options;
	const char *directory = NULL;
	struct fs_error err;
	bool live = false;

	fs_perfmgr_options_init(&live_options);
	for (int option; (option = fs_cli_next(argc, argv, &syntax, NULL)) != -1;) {
		const struct fs_option *row = fs_cli_row(syntax.table, option);

		if (option == 'h')
			return fs_cli_help_rows(help, &syntax, "fabscope-live(7)");
		if (option == 'd')
			directory = optarg;
		else if (row || option == 'l')
			live = true;
		else
			return fs_cli_bad_option(option, argv);
		if (row && !fs_cli_set(row, &live_options, optarg))
			return FS_EXIT_UNKNOWN;
	}
	if (optind < argc)
		return fs_cli_error("top takes no '%s'; press / to search", argv[optind]);
	if (live && directory)
		return fs_cli_error(
			"--state-dir shows a perfmgr's sweeps; the other options are for --live");
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return fs_cli_error(
			"top needs a terminal; `fabscope history` prints the same figures");
	/* A history that this user may not read is an error, and no reason to sweep beside perfmgr.
	 */
	if (!directory && access(FS_DEFAULT_STATE_DIR "/" FS_STORE_FILE, F_OK) && errno != EACCES)
		live = true;
	signal(SIGINT, stop);
	signal(SIGTERM, stop);
	signal(SIGHUP, stop);
	signal(SIGXFSZ, SIG_IGN);
	if (live ? show_live(&live_options, &err) : show(directory ?: FS_DEFAULT_STATE_DIR, &err))
		return fs_cli_fail(&err);
	return 0;
}

const struct fs_command fs_command_top = {
	"top", NULL, "Watch the busiest, most congested and most erring links", 52, run
};
