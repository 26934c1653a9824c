#include <stdlib.h>

#include "cli/cli.h"
#include "perfmgr/daemon/daemon.h"

static const char help[] =
	"Usage: fabscope perfmgr [OPTION...]\n"
	"Reads every port's counters, keeps their history, raises alarms and serves\n"
	"/metrics. It stays in the foreground, and reads its options again on SIGHUP.\n\n"
	"  -c, --config FILE         lines of `option = value`; the command line wins\n"
	"      --state-dir DIR       history and console socket (/var/lib/fabscope)\n"
	"      --interval S          between sweeps (1; on Omni-Path 10)\n"
	"      --listen ADDR:PORT    for /metrics, or none (127.0.0.1:9315)\n"
	"      --max-size SIZE       thin old history to stay under it (10GB)\n"
	"      --shard I/N           read only the Ith of N parts of the fabric\n"
	"      --reset-counters      reset counters in the devices before they stick\n"
	"      --settings FILE       the limits and silences of `fabscope check`\n"
	"      --quiet-time S        clear an alarm after so long without its fault (1h)\n"
	"      --hook PROGRAM        run it for each alarm, with JSON on its stdin\n"
	"      --node-name-map FILE  take node names from FILE\n"
	"      --ca NAME, --port N   the local port to use\n\n"
	"See fabscope-perfmgr(1) for the other options.\n";

enum { FIRST_OPTION = 0x100 };

struct command_line {
	const char *config;
	const char *values[FS_PERFMGR_OPTION_COUNT];
	char *key; /* a copy */
};

static int read_config(struct fs_perfmgr_options *options, const char *path, struct fs_error *err)
{
	struct fs_input in;
	int status = fs_input_open(&in, path, err);

	if (status)
		return status;
	status = fs_perfmgr_options_read(options, &in, err);
	fs_input_close(&in);
	return status;
}

static int configure(void *context, struct fs_perfmgr_options *options, struct fs_error *err)
{
	const struct command_line *line = context;
	bool is_switch;

	fs_perfmgr_options_init(options);
	int status = line->config ? read_config(options, line->config, err) : 0;

	for (unsigned i = 0; !status && i < FS_PERFMGR_OPTION_COUNT; i++)
		if (line->values[i])
			status = fs_perfmgr_option_set(options,
						       fs_perfmgr_option_name(i, &is_switch),
						       line->values[i], err);
	return status;
}

static void log_line(FS_UNUSED void *context, const char *text)
{
	fs_cli_error("%s", text);
}

static const char *hide_key(struct command_line *line, char *key)
{
	free(line->key);
	line->key = strdup(key);
	memset(key, 'x', strlen(key)); /* out of sight of ps(1) */
	return line->key ?: key;
}

static int run_daemon(struct command_line *line, int argc, char **argv)
{
	struct option options[FS_PERFMGR_OPTION_COUNT + 3] = {
		{ "config", required_argument, NULL, 'c' },
		{ "help", no_argument, NULL, 'h' },
	};
	struct fs_error err;

	for (int i = 0; i < FS_PERFMGR_OPTION_COUNT; i++) {
		bool is_switch;
		const char *name = fs_perfmgr_option_name(i, &is_switch);

		options[2 + i] =
			(struct option){ name, is_switch ? optional_argument : required_argument,
					 NULL, FIRST_OPTION + i };
	}
	for (int option; (option = fs_cli_option(argc, argv, ":c:h", options, NULL)) != -1;) {
		if (option == 'h')
			return fs_cli_help(help);
		if (option == 'c')
			line->config = optarg;
		else if (option < FIRST_OPTION)
			return fs_cli_bad_option(option, argv);
		else if (!strcmp(options[2 + option - FIRST_OPTION].name, "m-key"))
			line->values[option - FIRST_OPTION] = hide_key(line, optarg);
		else
			line->values[option - FIRST_OPTION] = optarg ?: "yes";
	}
	if (optind < argc)
		return fs_cli_error("perfmgr reads the live fabric, and takes no '%s'",
				    argv[optind]);
	return fs_daemon_run(&(struct fs_daemon_owner){ configure, log_line, line }, &err)
		       ? fs_cli_fail(&err)
		       : 0;
}

static int run(int argc, char **argv)
{
	struct command_line line = { 0 };
	int status = run_daemon(&line, argc, argv);

	free(line.key);
	return status;
}

const struct fs_command fs_command_perfmgr = { "perfmgr", NULL,
					       "Watch every port: history, alarms and /metrics", 50,
					       run };
